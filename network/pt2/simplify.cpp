#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "network/operators/aten/pure.h"
#include "network/operators/words.h"
#include "network/pt2/trace.h"

namespace consilium::network::pt2 {
namespace {

using Tensor = AtenCall::Tensor;
using Named = std::vector<AtenCall::Named>;

/// An operator that is another under a different name.
struct Synonym {
  std::string_view names, name;
  std::string_view keys = {};  ///< If given, the arguments that stay.
  std::string_view old_key = {}, new_key = {};
};

// clang-format off
constexpr auto synonyms = std::to_array<Synonym>({
    {"mm bmm", "matmul", "", "mat2", "other"},
    {"max.other", "maximum"},
    {"min.other", "minimum"},
    {"clip", "clamp"},
    {"special_expit", "sigmoid"},
    {"multiply.Tensor", "mul.Tensor"},
    {"divide.Tensor true_divide.Tensor", "div.Tensor"},
    {"__and__.Tensor", "bitwise_and.Tensor"},
    {"__or__.Tensor", "bitwise_or.Tensor"},
    {"concat concatenate", "cat"},
    {"_softmax _safe_softmax", "softmax.int", "self dim"},
    {"_log_softmax", "log_softmax.int", "self dim"},
    {"_adaptive_avg_pool2d", "adaptive_avg_pool2d"},
    {"constant_pad_nd", "pad"},
    {"norm.ScalarOpt_dim", "linalg_vector_norm", "", "p", "ord"},
    {"max_pool2d_with_indices", "max_pool2d"},
    {"native_layer_norm", "layer_norm"},
    {"native_group_norm", "group_norm", "input weight bias num_groups eps", "group", "num_groups"},
    {"native_dropout", "dropout"},
    {"batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats _native_batch_norm_legit_functional "
     "_native_batch_norm_legit_no_training", "batch_norm", "input weight bias running_mean running_var momentum eps"},
});
// clang-format on

void use_synonym(Step& step) {
  if (!step.call.name.starts_with("aten::")) throw step.refusal("is not supported");
  for (const Synonym& synonym : synonyms) {
    if (!is_among(step.call.name.substr(6), synonym.names)) continue;
    step.call.name = "aten::" + std::string(synonym.name);
    step.results.resize(1);
    for (AtenCall::Named& argument : step.call.named)
      if (argument.name == synonym.old_key) argument.name = synonym.new_key;
    if (!synonym.keys.empty())
      std::erase_if(step.call.named,
                    [&](const auto& argument) { return !is_among(argument.name, synonym.keys); });
    return;
  }
}

class Simplifier {
 public:
  explicit Simplifier(Trace& trace) : trace_(trace), now_(trace.values.size()) {
    std::iota(now_.begin(), now_.end(), 0);
  }

  void run() {
    for (Step& step : std::exchange(trace_.steps, {})) {
      step_ = std::move(step);
      step_.call.renumber([&](int x) { return now_[x]; });
      use_synonym(step_);
      rewrite();
    }
    trace_.output = now_[trace_.output];
  }

 private:
  /// A tensor of zeros and `scale`, drawn at random.
  struct Mask {
    double rate, scale;
  };
  /// Returns the value that takes the place of the step's first result, or `kept`.
  using Rule = int (Simplifier::*)();
  static constexpr int kept = -1;

  void rewrite() {
    // clang-format off
    static constexpr auto rules = std::to_array<std::pair<std::string_view, Rule>>({
        {"alias clone contiguous lift_fresh lift_fresh_copy to _to_copy type_as", &Simplifier::cast},
        {"flatten ravel reshape reshape_as squeeze unflatten view view_as _unsafe_view", &Simplifier::reshape},
        {"unsqueeze", &Simplifier::unsqueeze},
        {"mT moveaxis movedim numpy_T permute swapaxes swapdims t transpose", &Simplifier::permute},
        {"broadcast_to copy expand expand_as", &Simplifier::expand},
        {"empty empty_like fill full full_like new_empty new_full new_ones new_zeros ones ones_like scalar_tensor "
         "zero zeros zeros_like", &Simplifier::fill},
        {"arange eye linspace", &Simplifier::typed},
        {"meshgrid", &Simplifier::meshgrid},
        {"repeat tile", &Simplifier::repeat},
        {"chunk split split_with_sizes tensor_split", &Simplifier::split},
        {"narrow slice", &Simplifier::slice},
        {"select_scatter slice_scatter", &Simplifier::scatter},
        {"cat stack", &Simplifier::concatenate},
        {"pad reflection_pad2d replication_pad2d", &Simplifier::pad},
        {"conv1d conv2d conv3d conv_transpose1d conv_transpose2d convolution", &Simplifier::convolution},
        {"addmm baddbmm", &Simplifier::add_product},
        {"batch_norm", &Simplifier::batch_norm},
        {"scaled_dot_product_attention", &Simplifier::attention},
        {"dropout feature_dropout", &Simplifier::dropout},
        {"bernoulli div mul", &Simplifier::mask},
    });
    // clang-format on
    AtenCall& call = step_.call;
    if (call.has("dtype") && self() >= 0)
      call.named[0].value = Tensor{trace_.cast(step_, self(), result().holds)};
    std::erase_if(call.named, [](const AtenCall::Named& argument) { return argument.name == "dtype"; });
    const auto* rule =
        std::ranges::find_if(rules, [&](const auto& row) { return is_among(call.base(), row.first); });
    const int replaced = rule == rules.end() ? kept : (this->*rule->second)();
    if (replaced != kept) {
      require_sound(sizes(replaced) == result().sizes);
      now_[step_.results[0]] = replaced;
      return;
    }
    if (!reach_of(call) && call.base() != "bernoulli") throw step_.refusal("is not supported");
    trace_.steps.push_back(step_);
  }

  int self() const { return step_.self(); }
  Value result() const { return trace_.values[step_.results[0]]; }
  Sizes sizes(int x) const { return trace_.values.at(x).sizes; }
  int axis(size_t rank) const { return axis_of(step_.call.whole("dim", 0), rank); }
  int emit(const std::string& name, Named arguments) {
    return emit(name, std::move(arguments), result().sizes);
  }
  int emit(const std::string& name, Named arguments, const Sizes& sizes) {
    return trace_.emit(step_, "aten::" + name, std::move(arguments), {result().holds, sizes});
  }
  int times(int x, double factor) {
    return std::abs(factor - 1) < 1e-6
               ? x
               : emit("mul.Tensor", {{"self", Tensor{x}}, {"other", factor}}, sizes(x));
  }
  int with_new_axis(int x, int axis) {
    Sizes longer = sizes(x);
    require_sound(axis <= std::ssize(longer));
    longer.insert(longer.begin() + axis, 1);
    const int reshaped = trace_.reshape(step_, x, longer);
    trace_.steps.back().new_axis = axis;
    return reshaped;
  }
  int permuted(int x, const Sizes& order) {
    Sizes moved, sorted = order;
    std::ranges::sort(sorted);
    require_sound(order.size() == sizes(x).size() && std::ranges::adjacent_find(sorted) == sorted.end());
    for (const int64_t from : order) moved.push_back(sizes(x).at(from));
    return order == sorted ? x : emit("permute", {{"self", Tensor{x}}, {"dims", order}}, moved);
  }

  int cast() { return trace_.cast(step_, self(), result().holds); }

  int reshape() {
    if (step_.call.name == "aten::view.dtype") throw step_.refusal("is not supported");
    require_sound(count_of(sizes(self())) == count_of(result().sizes));
    return sizes(self()) == result().sizes ? self() : trace_.reshape(step_, self(), result().sizes);
  }

  int unsqueeze() { return with_new_axis(self(), axis(result().rank())); }

  int permute() {
    const AtenCall& call = step_.call;
    const size_t rank = sizes(self()).size();
    const auto axes = [&](std::string_view key) {
      Sizes list = call.list(key);
      for (int64_t& item : list) item = axis_of(item, rank);
      return list;
    };
    Sizes order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (rank < 2) return self();
    if (call.base() == "permute") return permuted(self(), axes("dims"));
    if (call.has("source")) {
      const Sizes from = axes("source"), to = axes("destination");
      std::erase_if(order, [&](int64_t axis) { return std::ranges::count(from, axis) > 0; });
      for (size_t place = 0; place < rank; ++place) {
        const size_t moved = std::ranges::find(to, place) - to.begin();
        if (moved < to.size()) order.insert(order.begin() + std::min(place, order.size()), from.at(moved));
      }
    } else if (call.named.size() == 3) {
      std::swap(order[axes(call.named[1].name).at(0)], order[axes(call.named[2].name).at(0)]);
    } else {
      std::reverse(call.base() == "mT" ? order.end() - 2 : order.begin(), order.end());
    }
    return permuted(self(), order);
  }

  int expanded(int x) {
    x = trace_.cast(step_, x, result().holds);
    return sizes(x) == result().sizes ? x : emit("expand", {{"self", Tensor{x}}});
  }

  int expand() { return expanded(step_.call.has("src") ? step_.call.tensor("src") : self()); }

  int fill() {
    const AtenCall& call = step_.call;
    if (call.tensor("value") >= 0) return expanded(call.tensor("value"));
    const double plain = call.base().find("ones") == std::string_view::npos ? 0 : 1;
    const double value = call.number("fill_value", call.number("value", call.number("s", plain)));
    return emit(
        "full",
        {{"size", result().sizes}, {"fill_value", value}, {"dtype", static_cast<int64_t>(result().holds)}});
  }

  int typed() {
    step_.call.set("dtype", static_cast<int64_t>(result().holds));
    return kept;
  }

  int meshgrid() {
    const std::vector<int> lines = step_.call.tensors();
    const bool swaps = step_.call.text("indexing", "ij") == "xy" && lines.size() > 1;
    for (size_t i = 0; i < lines.size(); ++i) {
      Sizes along(lines.size(), 1);
      along[swaps && i < 2 ? 1 - i : i] = count_of(sizes(lines[i]));
      now_[step_.results.at(i)] = expanded(trace_.reshape(step_, lines[i], along));
    }
    return now_[step_.results[0]];
  }

  int repeat() {
    Sizes repeats = step_.call.list(step_.call.named.at(1).name);
    require_sound(repeats.size() <= result().sizes.size());
    repeats.insert(repeats.begin(), result().sizes.size() - repeats.size(), 1);
    return emit("repeat", {{"self", Tensor{self()}}, {"repeats", repeats}});
  }

  int split() {
    if (step_.results.size() == 1) return self();
    const int along = axis(result().rank());
    Sizes lengths;
    for (const int part : step_.results) lengths.push_back(sizes(part).at(along));
    step_.call = {.name = "aten::split_with_sizes",
                  .named = {{"self", Tensor{self()}}, {"split_sizes", lengths}, {"dim", int64_t{along}}}};
    return kept;
  }

  int slice() {
    if (sizes(self()) == result().sizes) return self();
    if (step_.call.base() == "slice") return kept;
    const int along = axis(result().rank());
    const int64_t start = axis_of(step_.call.whole("start", 0), sizes(self()).at(along));
    return emit("slice.Tensor", {{"self", Tensor{self()}},
                                 {"dim", int64_t{along}},
                                 {"start", start},
                                 {"end", start + result().sizes.at(along)}});
  }

  int scatter() {
    const int part = step_.call.tensor("src");
    if (step_.call.base() == "slice_scatter") return sizes(part) == result().sizes ? part : kept;
    const int along = axis(result().rank());
    const int64_t start = axis_of(step_.call.whole("index", 0), result().sizes.at(along));
    return emit("slice_scatter", {{"self", Tensor{self()}},
                                  {"src", Tensor{with_new_axis(part, along)}},
                                  {"dim", int64_t{along}},
                                  {"start", start},
                                  {"end", start + 1}});
  }

  int concatenate() {
    const int along = axis(result().rank());
    std::vector<Tensor> parts;
    for (const int part : step_.call.tensors()) {
      if (count_of(sizes(part)) > 0)
        parts.push_back({step_.call.base() == "stack" ? with_new_axis(part, along) : part});
    }
    return parts.size() == 1 ? parts[0].index : emit("cat", {{"tensors", parts}, {"dim", int64_t{along}}});
  }

  int pad() {
    const std::string_view base = step_.call.base();
    Sizes amounts = step_.call.list(step_.call.named.at(1).name);
    if (amounts == Sizes(amounts.size(), 0)) return self();
    const std::string mode = step_.call.text("mode", base == "pad"    ? "constant"
                                                     : base[2] == 'f' ? "reflect"
                                                                      : "replicate");
    if (mode != "constant") return emit("pad", {{"self", Tensor{self()}}, {"pad", amounts}, {"mode", mode}});
    while (amounts.size() > 2 && amounts.back() == 0 && amounts.end()[-2] == 0)
      amounts.resize(amounts.size() - 2);
    return emit("pad",
                {{"self", Tensor{self()}}, {"pad", amounts}, {"value", step_.call.number("value", 0)}});
  }

  int convolution() {
    const AtenCall& call = step_.call;
    const Sizes weight = sizes(call.tensor("weight"));
    if (weight.size() < 3 || weight.size() != sizes(self()).size())
      throw step_.refusal("has no axis of images");
    const size_t sides = weight.size() - 2;
    const Sizes dilation = call.each("dilation", sides, {1});
    const std::string rule = call.text("padding", "");
    Sizes padding = rule.empty() ? call.each("padding", sides, {0}) : Sizes(sides);
    for (size_t i = 0; rule == "same" && i < sides; ++i) {
      const int64_t total = count_of({dilation[i], weight[i + 2] - 1});
      if (total % 2 != 0) return kept;
      padding[i] = total / 2;
    }
    return emit("convolution",
                {{"input", Tensor{self()}},
                 {"weight", call["weight"]},
                 {"bias", call["bias"]},
                 {"stride", call.each("stride", sides, {1})},
                 {"padding", padding},
                 {"dilation", dilation},
                 {"transposed", call.whole("transposed", call.base().starts_with("conv_t")) != 0},
                 {"output_padding", call.each("output_padding", sides, {0})},
                 {"groups", call.whole("groups", 1)}});
  }

  int add_product() {
    const AtenCall& call = step_.call;
    const int product =
        times(emit("matmul", {{"self", call.named.at(1).value}, {"other", call.named.at(2).value}}),
              call.number("alpha", 1));
    if (call.number("beta", 1) == 0) return product;
    return emit("add.Tensor",
                {{"self", Tensor{product}}, {"other", Tensor{self()}}, {"alpha", call.number("beta", 1)}});
  }

  int batch_norm() {
    step_.call.set("training", !step_.call.has("running_mean"));
    step_.call.set("cudnn_enabled", false);
    return kept;
  }

  int dropped(int x, double rate, const char* name = "dropout") {
    if (!(rate >= 0 && rate < 1)) throw step_.refusal("drops everything");
    return rate == 0 ? x : emit(name, {{"input", Tensor{x}}, {"p", rate}}, sizes(x));
  }

  /// Dropout whose draws have the sizes `draws`, and broadcast.
  int dropped(int x, double rate, Sizes draws) {
    require_sound(draws.size() <= sizes(x).size());
    draws.insert(draws.begin(), sizes(x).size() - draws.size(), 1);
    if (draws == sizes(x) || rate == 0) return dropped(x, rate);
    if (count_of(draws) == trace_.batch && draws[0] == trace_.batch && sizes(x)[0] == trace_.batch)
      return dropped(x, rate, "drop_path");
    int part = x;
    for (int axis = 0; axis < std::ssize(draws); ++axis) part = trace_.slice(step_, part, axis, draws[axis]);
    const int ones = emit("ones_like", {{"self", Tensor{part}}}, draws);
    return emit("mul.Tensor", {{"self", Tensor{x}}, {"other", Tensor{dropped(ones, rate)}}});
  }

  int dropout() {
    Sizes draws = sizes(self());
    for (size_t i = 2; step_.call.base() != "dropout" && i < draws.size(); ++i) draws[i] = 1;
    return dropped(self(), step_.call.number("p", 0.5), draws);
  }

  /// Stochastic depth is written as `x * empty(...).bernoulli_(keep).div_(keep)`.
  int mask() {
    const AtenCall& call = step_.call;
    const int other = call.tensor("other");
    if (call.base() == "bernoulli") {
      // Without `p`, the functional form draws with its argument's values.
      if (call.tensor("p") < 0 && call.name != "aten::bernoulli")
        masks_[step_.results[0]] = {1 - call.number("p", 0.5), 1};
    } else if (masks_.contains(self()) && other < 0 && !call.has("rounding_mode")) {
      const double factor = call.base() == "mul" ? call.number("other", 1) : 1 / call.number("other", 1);
      masks_[step_.results[0]] = {masks_[self()].rate, masks_[self()].scale * factor};
    } else if (call.base() == "mul" && other >= 0 && masks_.contains(self()) != masks_.contains(other)) {
      const int drawn = masks_.contains(other) ? other : self(), x = drawn == other ? self() : other;
      const auto [rate, scale] = masks_[drawn];
      return times(dropped(x, rate, sizes(drawn)), scale * (1 - rate));
    }
    return kept;
  }

  /// LibTorch would draw attention's dropout itself, so that attention is spelt out.
  int attention() {
    const AtenCall& call = step_.call;
    const double rate = call.number("dropout_p", 0);
    const int key = call.tensor("key"), bias = call.tensor("attn_mask");
    if (rate == 0 || call.whole("is_causal", 0) || call.whole("enable_gqa", 0)) return kept;
    if (bias >= 0 && trace_.values[bias].holds != Holds::Real) return kept;
    Sizes order(sizes(key).size()), pairs = result().sizes;
    require_sound(order.size() > 1 && pairs.size() > 1);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.back(), order.end()[-2]);
    pairs.back() = sizes(key).end()[-2];
    const int query = times(self(), call.number("scale", 1 / std::sqrt(sizes(key).back())));
    int scores = emit("matmul", {{"self", Tensor{query}}, {"other", Tensor{permuted(key, order)}}}, pairs);
    if (bias >= 0) scores = emit("add.Tensor", {{"self", Tensor{scores}}, {"other", Tensor{bias}}}, pairs);
    const int shares = emit("softmax.int", {{"self", Tensor{scores}}, {"dim", int64_t{-1}}}, pairs);
    return emit("matmul", {{"self", Tensor{dropped(shares, rate)}}, {"other", call["value"]}});
  }

  Trace& trace_;
  Step step_;
  std::vector<int> now_;  ///< For each exported value, the one that has taken its place.
  std::map<int, Mask> masks_;
};

void remove_unused_steps(Trace& trace) {
  const std::vector<int> makers = trace.makers();
  std::vector<bool> used(trace.values.size());
  used[trace.output] = true;
  std::vector<Step> steps;
  for (auto step = trace.steps.rbegin(); step != trace.steps.rend(); ++step) {
    if (std::ranges::none_of(step->results, [&](int x) { return used[x]; })) continue;
    if (step->call.base() == "bernoulli") throw step->refusal("draws at random; export in eval mode");
    for (const int x : step->call.tensors()) {
      if (makers[x] < 0 && trace.values[x].stored.empty() && x != trace.image)
        throw step->refusal("reads a side result of a pool or a norm, which is not supported");
      used[x] = true;
    }
    steps.push_back(std::move(*step));
  }
  trace.steps.assign(std::make_move_iterator(steps.rbegin()), std::make_move_iterator(steps.rend()));
}

}  // namespace

void simplify(Trace& trace) {
  Simplifier(trace).run();
  remove_unused_steps(trace);
}

}  // namespace consilium::network::pt2
