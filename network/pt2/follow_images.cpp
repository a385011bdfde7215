#include <algorithm>
#include <utility>

#include "network/operators/aten/pure.h"
#include "network/operators/words.h"
#include "network/pt2/trace.h"

namespace consilium::network::pt2 {
namespace {

using Tensor = AtenCall::Tensor;

/// Where the images are in a tensor.
struct Place {
  int axis;
  int64_t outer;
  bool operator==(const Place&) const = default;
};

/// einsum's terms, the result's last, with letters of their own for each "...".
std::vector<std::string> terms_of(std::string equation, const std::vector<int>& ranks) {
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) return {};
  equation.replace(arrow, 2, ",");
  std::vector<std::string> terms;
  for (const int rank : ranks) {
    std::string term = equation.substr(0, equation.find(','));
    equation.erase(0, term.size() + 1);
    if (const size_t dots = term.find("..."); dots != std::string::npos) {
      term.erase(dots, 3);
      for (char letter = 1; std::ssize(term) < rank; ++letter) term.insert(dots, 1, letter);
    }
    require_sound(std::ssize(term) == rank);
    terms.push_back(term);
  }
  return terms;
}

class Follower {
 public:
  explicit Follower(Trace& trace) : trace_(trace), repeated_(trace.values.size()) {}

  void run() {
    trace_.values[trace_.image].axis = 0;
    for (Step& step : std::exchange(trace_.steps, {})) {
      step_ = std::move(step);
      const std::vector<int> read = step_.call.tensors();
      if (std::ranges::any_of(read, [&](int x) { return value(x).axis >= 0; })) {
        mark_results(result_place());
      } else {
        // Draws belong to an image, so a value that all images share is kept whole.
        if (is_among(step_.call.base(), "dropout drop_path"))
          step_.call = {.name = "aten::reshape", .named = {{"self", Tensor{step_.self()}}}};
        const bool repeated = is_among(step_.call.base(), "expand full repeat") ||
                              std::ranges::any_of(read, [&](int x) { return repeated_[x]; });
        for (const int result : step_.results) repeated_[result] = repeated;
      }
      trace_.steps.push_back(step_);
    }
    const Value& output = trace_.values[trace_.output];
    if (output.axis != 0 || output.sizes[0] != trace_.batch || output.rank() < 2 || output.rank() > 4 ||
        output.holds != Holds::Real)
      throw Unreadable("its result is not a map, tokens or features, with the images on the first axis");
  }

 private:
  const Value& value(int x) const { return trace_.values.at(x); }
  const Value& result() const { return value(step_.results[0]); }
  Place place_of(int x) const { return {value(x).axis, value(x).outer}; }
  int64_t length_at(int x, int axis) const { return value(x).sizes.at(axis); }

  void keeps_apart(bool so) const {
    if (!so)
      throw step_.refusal("mixes the images of a batch, so an image's result would depend on the others");
  }

  void mark_results(Place place) {
    for (const int x : step_.results) {
      Value& made = trace_.values[x];
      if (count_of(made.sizes) == 0) throw step_.refusal("gives an empty tensor at this image size");
      keeps_apart(place.axis >= 0 && place.axis < made.rank() &&
                  made.sizes[place.axis] % (place.outer * trace_.batch) == 0);
      made.axis = place.axis;
      made.outer = place.outer;
    }
  }

  /// A constant with `length` entries on the axis of images, for any number of them. With an example of
  /// several images it must have been made by repeating.
  int for_any_batch(int x, Place place, bool broadcasts) {
    const Value constant = value(x);
    const int64_t length = length_at(x, place.axis), batch = trace_.batch;
    if (broadcasts && length == 1) return x;
    keeps_apart((batch == 1 || repeated_.at(x)) && length > 0 && length % (place.outer * batch) == 0);
    if (broadcasts && length == batch) return trace_.slice(step_, x, place.axis, 1);
    const int64_t before =
        count_of({constant.sizes.begin(), constant.sizes.begin() + place.axis}) * place.outer;
    keeps_apart(before > 0);
    const Sizes parted{before, batch, count_of(constant.sizes) / before / batch};
    const int one = trace_.slice(step_, trace_.reshape(step_, x, parted), 1, 1);
    const int all = trace_.emit(step_, "aten::expand", {{"self", Tensor{one}}},
                                {.holds = constant.holds, .sizes = parted, .axis = 1, .tiled = true});
    return trace_.emit(step_, "aten::reshape", {{"self", Tensor{all}}},
                       {constant.holds, constant.sizes, "", false, place.axis, place.outer, true});
  }

  /// For operands whose last axes line up with the last ones of `rank`.
  Place common_place(int rank) const {
    std::optional<Place> common;
    for (const int x : step_.call.tensors()) {
      if (value(x).axis < 0) continue;
      const Place place{value(x).axis + rank - value(x).rank(), value(x).outer};
      keeps_apart(common.value_or(place) == place);
      common = place;
    }
    return common.value();
  }

  Place broadcast() {
    const int rank = result().rank();
    const Place place = common_place(rank);
    step_.call.renumber([&](int x) {
      const int axis = place.axis - rank + value(x).rank();
      if (value(x).axis >= 0) keeps_apart(length_at(x, axis) == result().sizes.at(place.axis));
      return value(x).axis >= 0 || axis < 0 ? x : for_any_batch(x, {axis, place.outer}, true);
    });
    return place;
  }

  Place along() {
    const int rank = value(step_.call.tensors().at(0)).rank();
    const Place place = common_place(rank);
    const AtenCall& call = step_.call;
    Sizes axes = call.list(call.has("dims") ? "dims" : call.has("dimension") ? "dimension" : "dim");
    keeps_apart(!axes.empty() || !is_among(call.base(), "repeat_interleave roll"));
    if (axes.empty()) axes = {is_among(call.base(), "argsort glu sort topk") ? -1 : 0};
    for (const int64_t axis : axes) keeps_apart(axis_of(axis, rank) != place.axis);
    step_.call.renumber([&](int x) {
      keeps_apart(value(x).axis < 0 || value(x).rank() == rank);
      return value(x).axis >= 0 || value(x).rank() != rank ? x : for_any_batch(x, place, false);
    });
    return place;
  }

  /// For an operator of which only the first operand may depend on the images.
  Place of_first() const {
    if (value(step_.self()).axis < 0 ||
        std::ranges::count_if(step_.call.tensors(), [&](int x) { return value(x).axis >= 0; }) > 1)
      throw step_.refusal("takes weights or indices that depend on the image, which is not supported");
    return place_of(step_.self());
  }

  Place before_last(int64_t count) const {
    const Place place = of_first();
    keeps_apart(place.axis < value(step_.self()).rank() - count);
    return place;
  }

  Place reduced() const {
    Place place = of_first();
    const int rank = value(step_.self()).rank(), before = place.axis;
    const Sizes axes = step_.call.list("dim");
    keeps_apart(!axes.empty() || (step_.call.base() == "unbind" && before > 0));
    for (const int64_t axis : axes.empty() ? Sizes{0} : axes) {
      keeps_apart(axis_of(axis, rank) != before);
      if (result().rank() < rank && axis_of(axis, rank) < before) --place.axis;
    }
    return place;
  }

  Place product() {
    const int left = step_.call.tensor("self"), right = step_.call.tensor("other");
    const int left_rank = value(left).rank(), right_rank = value(right).rank();
    keeps_apart(value(left).axis != left_rank - 1 && value(right).axis != std::max(right_rank - 2, 0));
    if (left_rank == 1 || right_rank == 1) return of_first();
    const Place place = common_place(result().rank());
    if (place.axis < result().rank() - 2) return broadcast();
    keeps_apart(value(left).axis < 0 || value(right).axis < 0);
    return place;
  }

  Place equation() {
    const std::vector<int> operands = step_.call.tensors();
    std::vector<int> ranks;
    ranks.reserve(operands.size() + 1);
    for (const int x : operands) ranks.push_back(value(x).rank());
    ranks.push_back(result().rank());
    const std::vector<std::string> terms = terms_of(step_.call.text("equation", ""), ranks);
    if (terms.empty()) throw step_.refusal("needs its result written out, after '->'");
    const size_t first =
        std::ranges::find_if(operands, [&](int x) { return value(x).axis >= 0; }) - operands.begin();
    const Place place = place_of(operands[first]);
    const char letter = terms[first][place.axis];
    size_t next = 0;
    step_.call.renumber([&](int x) {
      const Place own{static_cast<int>(terms[next++].find(letter)), place.outer};
      keeps_apart(value(x).axis < 0 || place_of(x) == own);
      return value(x).axis >= 0 || own.axis < 0 ? x : for_any_batch(x, own, true);
    });
    return {static_cast<int>(terms.back().find(letter)), place.outer};
  }

  Place indexed() const {
    Place place = of_first();
    const auto* indices = std::get_if<std::vector<Tensor>>(&step_.call["indices"]);
    require_sound(indices != nullptr);
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(*indices); ++axis)
      if ((*indices)[axis].index >= 0) axes.push_back(axis);
    keeps_apart(!axes.empty() && std::ranges::count(axes, place.axis) == 0);
    // The indices' axes stand where the indexed ones did, or in front if those are not neighbours.
    if (place.axis < axes[0] && axes.back() - axes[0] + 1 == std::ssize(axes)) return place;
    const auto later = std::ranges::count_if(axes, [&](int axis) { return axis > place.axis; });
    place.axis += result().rank() - value(step_.self()).rank() + static_cast<int>(later);
    return place;
  }

  Place repeated() const {
    const int x = step_.self();
    Place place = common_place(result().rank());
    const int64_t times = result().sizes.at(place.axis) / length_at(x, value(x).axis);
    keeps_apart(times == 1 || (times > 1 && step_.call.base() == "repeat"));
    place.outer *= times;
    return place;
  }

  Place reshaped() const {
    const Value& from = value(step_.self());
    if (step_.new_axis >= 0) return {from.axis + (step_.new_axis <= from.axis ? 1 : 0), from.outer};
    int64_t outer = count_of({from.sizes.begin(), from.sizes.begin() + from.axis}) * from.outer;
    std::vector<Place> places;
    for (int axis = 0; axis < result().rank(); ++axis) {
      const int64_t length = result().sizes[axis];
      if (length % (outer * trace_.batch) == 0) places.push_back({axis, outer});
      if (length == 0 || outer % length != 0) break;
      outer /= length;
    }
    keeps_apart(!places.empty());
    // An example of one image leaves a choice. It most likely has an axis of its own, or leads one that is
    // not the last, where the channels are.
    return std::ranges::min(places, {}, [&](Place place) {
      if (result().sizes[place.axis] == 1) return 0;
      return place.axis + 1 == result().rank() ? 3 : place.outer == 1 ? 1 : 2;
    });
  }

  Place result_place() {
    const AtenCall& call = step_.call;
    switch (reach_of(call).value_or(Reach::Elements)) {
      case Reach::Elements:
        return broadcast();
      case Reach::Along:
        return along();
      case Reach::Reduces:
        return reduced();
      case Reach::Last1:
        return before_last(1);
      case Reach::Last2:
        return before_last(2);
      case Reach::Last3:
        return before_last(3);
      case Reach::Listed:
        return before_last(std::ssize(call.list("normalized_shape")) + std::ssize(call.list("pad")) / 2);
      case Reach::Samples:
        keeps_apart(call.base() != "batch_norm" || call.has("running_mean"));
        return before_last(value(step_.self()).rank() - 1);
      case Reach::Product:
        return product();
      case Reach::Attention:
        keeps_apart(common_place(result().rank()).axis < result().rank() - 2);
        return broadcast();
      case Reach::Equation:
        return equation();
      case Reach::Indexed:
        return indexed();
      case Reach::Repeats:
        return repeated();
      case Reach::Reshapes:
        return reshaped();
      case Reach::Permutes: {
        const Sizes order = call.list("dims");
        return {static_cast<int>(std::ranges::find(order, of_first().axis) - order.begin()),
                of_first().outer};
      }
      default:
        throw step_.refusal("is not supported on values that depend on the image");
    }
  }

  Trace& trace_;
  Step step_;
  std::vector<bool> repeated_;  ///< Whether a constant was made by repeating or filling.
};

}  // namespace

void follow_images(Trace& trace) { Follower(trace).run(); }

}  // namespace consilium::network::pt2
