#include "network/pt2/fused.h"

#include <algorithm>
#include <cmath>

#include "network/operators/aten/pure.h"
#include "network/operators/operator.h"

namespace consilium::network::pt2 {
namespace {

using enum Fused::Needs;
using Found = std::optional<Fused>;

const Order channels_last{0, 2, 3, 1};

class Matcher {
 public:
  Matcher(const Trace& trace, const std::vector<Order>& likely)
      : trace_(trace), likely_(likely), makers_(trace.makers()), reads_(trace.values.size()) {
    for (const Step& step : trace.steps)
      for (const int x : step.call.tensors()) ++reads_[x];
    ++reads_[trace.output];
  }

  Found match(const Step& step) const {
    using Rule = Found (Matcher::*)(const Step&) const;
    static constexpr auto rules = std::to_array<std::pair<std::string_view, Rule>>({
        {"convolution", &Matcher::convolution},
        {"linear", &Matcher::linear},
        {"batch_norm", &Matcher::batch_norm},
        {"layer_norm", &Matcher::layer_norm},
        {"drop_path dropout gelu relu silu", &Matcher::elementwise},
        {"add", &Matcher::add},
        {"mul", &Matcher::scale},
        {"cat", &Matcher::concatenate},
        {"avg_pool2d max_pool2d", &Matcher::pool},
        {"adaptive_avg_pool2d mean", &Matcher::global_pool},
        {"scaled_dot_product_attention", &Matcher::attention},
    });
    if (result(step).axis < 0) return {};
    for (const auto& [names, rule] : rules) {
      if (!is_among(step.call.base(), names)) continue;
      Found found = (this->*rule)(step);
      if (found && fits_a_node(step.results[0]) &&
          std::ranges::all_of(found->operands, [&](int x) { return fits_a_node(x); }))
        return found;
    }
    check_generic(step);
    return {};
  }

 private:
  const Value& value(int x) const { return trace_.values.at(x); }
  const Value& result(const Step& step) const { return value(step.results[0]); }

  bool fits_a_node(int x) const {
    return x >= 0 && value(x).axis >= 0 && value(x).outer == 1 && !value(x).tiled &&
           value(x).holds == Holds::Real;
  }
  /// Whether the first axis has the images and nothing else.
  bool is_by_image(int x) const { return value(x).axis == 0 && value(x).sizes[0] == trace_.batch; }
  bool is_map(int x) const { return value(x).rank() == 4 && is_by_image(x); }

  /// The step that makes `x` if it is one of `names`, and `reads` steps read `x`.
  const Step* maker(int x, std::string_view names, int reads = 1) const {
    if (x < 0 || makers_[x] < 0 || reads_[x] != reads) return nullptr;
    return is_among(trace_.steps[makers_[x]].call.base(), names) ? &trace_.steps[makers_[x]] : nullptr;
  }

  /// What a program cannot do: draw at random, or keep statistics.
  void check_generic(const Step& step) const {
    if (is_among(step.call.base(), "drop_path dropout"))
      throw step.refusal("is not supported on values in which the images are interleaved");
    const int weight = step.call.tensor("weight");
    if (step.call.base() == "batch_norm" && (weight < 0 || value(weight).trains))
      throw step.refusal("is supported only as a module with weight and bias that is called once");
  }

  /// The module whose parameters are the arguments `keys`, under those names and for this step alone.
  std::optional<std::string> owner(const Step& step, std::initializer_list<std::string> keys) const {
    const int weight = step.call.tensor("weight");
    if (weight < 0 || !value(weight).stored.ends_with(".weight")) return {};
    std::string module = value(weight).stored.substr(0, value(weight).stored.rfind('.'));
    for (const std::string& key : keys) {
      const int x = step.call.tensor(key);
      if (x < 0 || value(x).stored != module + '.' + key || reads_[x] != 1) return {};
      if (value(x).trains == key.starts_with("running")) return {};
    }
    return module;
  }

  std::optional<std::string> product_owner(const Step& step) const {
    return step.call.has("bias") ? owner(step, {"weight", "bias"}) : owner(step, {"weight"});
  }

  static int narrow(int64_t value) { return static_cast<int>(std::clamp<int64_t>(value, 0, 1 << 24)); }

  Found convolution(const Step& step) const {
    const AtenCall& call = step.call;
    const auto name = product_owner(step);
    if (!name || !is_map(step.self()) || call.whole("transposed", 0)) return {};
    const Sizes stride = call.each("stride", 2, {}), padding = call.each("padding", 2, {}),
                weight = value(call.tensor("weight")).sizes;
    const int groups = narrow(call.whole("groups", 1)), rows = narrow(padding[0]),
              columns = narrow(padding[1]);
    // The engine's first convolution takes all three colours at once.
    if (stride[0] != stride[1] || call.list("dilation") != Sizes{1, 1} ||
        (groups > 1 && step.self() == trace_.image))
      return {};
    const Kernel kernel{
        narrow(weight[2]), narrow(weight[3]), narrow(stride[0]), rows, columns, rows, columns};
    return Fused{
        {&op::convolution, *name, {}, {.channels = narrow(weight[0])}, kernel, groups, call.has("bias")},
        {step.self()},
        Map,
        channels_last};
  }

  Fused on_channels(Node node, int x, int axis) const {
    return {std::move(node), {x}, Channels, with_last(likely_.at(x), axis)};
  }

  Found linear(const Step& step) const {
    const auto name = product_owner(step);
    if (!name || value(step.call.tensor("weight")).rank() != 2) return {};
    const Shape shape{.channels = narrow(result(step).sizes.back())};
    return on_channels({.op = &op::linear, .name = *name, .shape = shape, .bias = step.call.has("bias")},
                       step.self(), value(step.self()).rank() - 1);
  }

  Found batch_norm(const Step& step) const {
    const auto name = owner(step, {"weight", "bias", "running_mean", "running_var"});
    if (!name || value(step.self()).rank() < 2) return {};
    return on_channels({.op = &op::batch_norm,
                        .name = *name,
                        .epsilon = static_cast<float>(step.call.number("eps", 1e-5)),
                        .momentum = static_cast<float>(step.call.number("momentum", 0.1))},
                       step.self(), 1);
  }

  Found layer_norm(const Step& step) const {
    const auto name = owner(step, {"weight", "bias"});
    if (!name || step.call.list("normalized_shape").size() != 1) return {};
    const auto epsilon = static_cast<float>(step.call.number("eps", 1e-5));
    return on_channels({.op = &op::layer_norm, .name = *name, .epsilon = epsilon}, step.self(),
                       value(step.self()).rank() - 1);
  }

  Found elementwise(const Step& step) const {
    if (step.call.text("approximate", "none") != "none") return {};
    const auto rate = static_cast<float>(step.call.number("p", 0));
    return Fused{{.op = &find_operator(step.call.base()), .name = step.module, .rate = rate}, {step.self()}};
  }

  Found add(const Step& step) const {
    const int x = step.self(), y = step.call.tensor("other");
    if (x < 0 || y < 0 || x == y || value(x).sizes != value(y).sizes || step.call.number("alpha", 1) != 1)
      return {};
    return Fused{{&op::add, step.module}, {x, y}, Channels, likely_[step.results[0]]};
  }

  /// A squeeze-and-excitation's gate, or a learnt factor for each channel.
  Found scale(const Step& step) const {
    for (const auto& [first, second] : {std::pair{"self", "other"}, {"other", "self"}}) {
      const int x = step.call.tensor(first), factor = step.call.tensor(second);
      if (!fits_a_node(x) || factor < 0 || value(x).sizes != result(step).sizes) continue;
      const Sizes& sizes = value(x).sizes;
      if (value(factor).trains && reads_[factor] == 1 && value(factor).sizes == Sizes{sizes.back()} &&
          value(x).axis + 1 < value(x).rank())
        return on_channels({&op::layer_scale, value(factor).stored}, x, value(x).rank() - 1);
      const Step* sigmoid = maker(factor, "sigmoid");
      if (sigmoid && is_map(x) && value(factor).sizes == Sizes{sizes[0], sizes[1], 1, 1})
        return Fused{{&op::gate, step.module}, {x, sigmoid->self()}, Map, channels_last};
    }
    return {};
  }

  Found concatenate(const Step& step) const {
    const Order& order = likely_[step.results[0]];
    if (order.back() != step.call.whole("dim", 0)) return {};
    return Fused{{&op::concatenate, step.module}, step.call.tensors(), Channels, order};
  }

  Found pool(const Step& step) const {
    const AtenCall& call = step.call;
    if (!is_map(step.self()) || !is_map(step.results[0])) return {};
    const Sizes size = call.each("kernel_size", 2, {}), stride = call.each("stride", 2, size),
                padding = call.each("padding", 2, {0});
    // The engine numbers a max pool's winners in bfloat16.
    if (stride[0] != stride[1] || call.each("dilation", 2, {1}) != Sizes{1, 1} ||
        call.has("divisor_override") || size[0] * size[1] > 256)
      return {};
    // With ceil_mode, the last window may reach past the padding.
    const auto after = [&](int side) {
      const int64_t reach = count_of({result(step).sizes[side + 2] - 1, stride[0]}) + size[side];
      return narrow(std::max(padding[side], reach - value(step.self()).sizes[side + 2] - padding[side]));
    };
    const Kernel kernel{narrow(size[0]),    narrow(size[1]), narrow(stride[0]), narrow(padding[0]),
                        narrow(padding[1]), after(0),        after(1)};
    const bool is_max = call.base() == "max_pool2d";
    const bool counts = !is_max && call.whole("count_include_pad", 1) && padding != Sizes{0, 0};
    if (counts && (kernel.top != kernel.bottom || kernel.left != kernel.right)) return {};
    return Fused{{.op = is_max ? &op::max_pool : &op::average_pool,
                  .name = step.module,
                  .kernel = kernel,
                  .count_padding = counts},
                 {step.self()},
                 Map,
                 channels_last};
  }

  /// A mean over all but the images and the axis that lies last.
  Found global_pool(const Step& step) const {
    const int x = step.self();
    const int channels = static_cast<int>(likely_[x].back());
    if (!is_by_image(x) || value(x).rank() < 3) return {};
    Sizes axes = step.call.base() == "mean" ? step.call.list("dim") : Sizes{-2, -1};
    if (std::ranges::any_of(axes, [&](int64_t axis) { return axis_of(axis, value(x).rank()) == channels; }) ||
        count_of(result(step).sizes) != count_of({trace_.batch, value(x).sizes[channels]}))
      return {};
    Fused fused = on_channels({&op::average_pool, step.module, {}, {}, {.height = 0}}, x, channels);
    if (result(step).rank() != value(x).rank()) fused.result_order = plain_order(result(step));
    return fused;
  }

  /// As timm writes it: qkv.reshape(images, tokens, 3, heads, width).permute(2, 0, 3, 1, 4).unbind(0).
  Found attention(const Step& step) const {
    const AtenCall& call = step.call;
    const Step* unbind = maker(step.self(), "unbind");
    if (!unbind || unbind->results != call.tensors() || unbind->call.whole("dim", 0) != 0) return {};
    if (std::ranges::any_of(unbind->results, [&](int x) { return reads_[x] != 1; })) return {};
    const Step* permute = maker(unbind->self(), "permute");
    if (!permute || permute->call.list("dims") != Sizes{2, 0, 3, 1, 4} || !is_by_image(permute->self()))
      return {};
    const Step* reshape = maker(permute->self(), "reshape");
    const Sizes& parted = value(permute->self()).sizes;
    const double usual = 1 / std::sqrt(parted[4]);
    if (!reshape || !is_by_image(reshape->self()) || parted[2] != 3 || call.whole("is_causal", 0) ||
        value(reshape->self()).sizes.back() != 3 * parted[3] * parted[4] ||
        std::abs(call.number("scale", usual) / usual - 1) > 1e-6)
      return {};
    return Fused{{.op = &op::attention, .name = step.module, .groups = narrow(parted[3])},
                 {reshape->self()},
                 Channels,
                 plain_order(value(reshape->self())),
                 {0, 2, 1, 3}};
  }

  const Trace& trace_;
  const std::vector<Order>& likely_;
  std::vector<int> makers_, reads_;
};

}  // namespace

std::vector<std::optional<Fused>> find_fused(const Trace& trace, const std::vector<Order>& likely) {
  const Matcher matcher(trace, likely);
  std::vector<Found> found;
  found.reserve(trace.steps.size());
  for (const Step& step : trace.steps) found.push_back(matcher.match(step));
  return found;
}

}  // namespace consilium::network::pt2
