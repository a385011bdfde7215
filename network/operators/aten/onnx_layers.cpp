#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "network/operators/aten/onnx_call.h"

namespace consilium::network {
namespace {

using Value = std::string;
using C = const OnnxCall&;

Sizes twice(Sizes padding) {
  const Sizes before = padding;
  padding.insert(padding.end(), before.begin(), before.end());
  return padding;
}

/// How many axes follow the samples and the channels.
size_t sides_of(C c) {
  c.require(c.sizes().size() > 2);
  return c.sizes().size() - 2;
}

Value convolution(C c) {
  const size_t sides = sides_of(c);
  std::vector<onnx::Attribute> attributes{{"strides", c.call.each("stride", sides, {1})},
                                          {"pads", twice(c.call.each("padding", sides, {0}))},
                                          {"dilations", c.call.each("dilation", sides, {1})},
                                          {"group", static_cast<int>(c.call.whole("groups", 1))}};
  OnnxValues inputs{c["input"], c["weight"]};
  if (c.call.has("bias")) inputs.push_back(c["bias"]);
  if (!c.call.whole("transposed", 0)) return c("Conv", inputs, attributes);
  attributes.push_back({"output_padding", c.call.each("output_padding", sides, {0})});
  return c("ConvTranspose", inputs, attributes);
}

Value pool(C c) {
  const size_t sides = sides_of(c);
  c.require(c.call.base().end()[-2] == '0' + sides && !c.call.has("divisor_override"));
  const Sizes kernel = c.call.each("kernel_size", sides, {}), padding = c.call.each("padding", sides, {0}),
              stride = c.call.each("stride", sides, kernel), dilation = c.call.each("dilation", sides, {1});
  // ONNX's ceil_mode keeps a last window that PyTorch drops, so the end's padding says how far they reach.
  Sizes pads = twice(padding);
  for (size_t i = 0; i < sides; ++i) {
    const int64_t reach = (c.result().sizes.at(i + 2) - 1) * stride[i] + (kernel[i] - 1) * dilation[i] + 1;
    pads[sides + i] = std::max(padding[i], reach - c.sizes()[i + 2] - padding[i]);
  }
  std::vector<onnx::Attribute> attributes{{"kernel_shape", kernel}, {"strides", stride}, {"pads", pads}};
  if (c.call.base().starts_with("max")) {
    attributes.push_back({"dilations", dilation});
    return c("MaxPool", {c.first()}, attributes);
  }
  const bool counts_padding = c.call.whole("count_include_pad", 1) && padding != Sizes(sides, 0);
  c.require(!counts_padding || pads == twice(padding));
  attributes.push_back({"count_include_pad", int{counts_padding}});
  return c("AveragePool", {c.first()}, attributes);
}

/// Averages the last axis down to `to` values, as a matrix product.
Value averaged(C c, const Value& x, int64_t from, int64_t to) {
  std::vector<float> shares(from * to);
  for (int64_t out = 0; out < to; ++out) {
    const int64_t begin = out * from / to, end = ((out + 1) * from + to - 1) / to;
    for (int64_t in = begin; in < end; ++in) shares[in * to + out] = 1 / static_cast<float>(end - begin);
  }
  return c("MatMul", {x, c.writer.floats(shares, {from, to})});
}

Value adaptive_average(C c) {
  const Sizes &from = c.sizes(), &to = c.result().sizes;
  c.require(from.size() > 1 && from.size() == to.size());
  Value x = averaged(c, c.first(), from.back(), to.back());
  if (c.call.base().ends_with("1d")) return x;
  return c.transposed(averaged(c, c.transposed(x, to.size()), from.end()[-2], to.end()[-2]), to.size());
}

Value adaptive_max(C c) {
  Sizes kernel;
  for (size_t i = 2; i < sides_of(c) + 2; ++i) {
    const int64_t from = c.sizes()[i], to = c.result().sizes.at(i);
    c.require(c.part == 0 && to > 0 && from % to == 0);
    kernel.push_back(from / to);
  }
  return c("MaxPool", {c.first()}, {{"kernel_shape", kernel}, {"strides", kernel}});
}

Value resize(C c) {
  const bool nearest = c.call.base().find("nearest") != std::string::npos,
             corners = c.call.whole("align_corners", 0);
  const Value mode = nearest ? "nearest" : c.call.base().ends_with("cubic2d") ? "cubic" : "linear";
  const Value places = nearest ? "asymmetric" : corners ? "align_corners" : "half_pixel";
  OnnxValues inputs{c.first(), ""};
  if (const auto* factors = std::get_if<std::vector<double>>(&c.call["scale_factors"]); factors && !corners) {
    std::vector<float> scales{1, 1};
    scales.insert(scales.end(), factors->begin(), factors->end());
    inputs.push_back(c.writer.floats(scales, {std::ssize(scales)}));
  } else {
    const Sizes sides(c.result().sizes.end() - sides_of(c), c.result().sizes.end());
    inputs.insert(
        inputs.end(),
        {"", c("Concat", {c("Shape", {inputs[0]}, {{"end", 2}}), c.writer.ints(sides)}, {{"axis", 0}})});
  }
  return c("Resize", inputs,
           {{"mode", mode}, {"coordinate_transformation_mode", places}, {"nearest_mode", Value("floor")}});
}

Value pad(C c) {
  const Sizes amounts = c.call.list("pad");
  const size_t rank = c.sizes().size();
  const Value mode = c.call.text("mode", "constant");
  c.require(mode != "circular" && amounts.size() <= 2 * rank);
  Sizes pads(2 * rank);
  for (size_t i = 0; i < amounts.size(); ++i) pads[rank - 1 - i / 2 + i % 2 * rank] = amounts[i];
  return c("Pad", {c.first(), c.writer.ints(pads), c["value"]},
           {{"mode", mode == "replicate" ? "edge" : mode}});
}

/// An argument with one value for each channel, laid along the second axis.
Value by_channel(C c, const char* key) {
  Sizes sizes(std::max<size_t>(c.sizes().size(), 2) - 1, 1);
  sizes[0] = -1;
  return c.reshape(c[key], sizes);
}

Value affine(C c, Value x, bool of_channels) {
  if (c.call.has("weight")) x = c("Mul", {x, of_channels ? by_channel(c, "weight") : c["weight"]});
  return c.call.has("bias") ? c("Add", {x, of_channels ? by_channel(c, "bias") : c["bias"]}) : x;
}

Value divided(C c, const Value& x, const Value& variance, double epsilon = 1e-5) {
  return c("Div", {x, c("Sqrt", {c("Add", {variance, c.as(Holds::Real, "eps", epsilon)})})});
}

Value standardised(C c, const Value& x, const Sizes& axes) {
  const Value centred = c("Sub", {x, c.mean(x, axes)});
  return divided(c, centred, c.mean(c("Mul", {centred, centred}), axes));
}

Sizes last_axes(C c, size_t count) {
  Sizes axes(count);
  std::iota(axes.begin(), axes.end(), std::ssize(c.sizes()) - static_cast<int64_t>(count));
  return axes;
}

Value layer_norm(C c) {
  const Value x = c.first();
  const Sizes axes = last_axes(c, c.call.list("normalized_shape").size());
  if (c.call.base() == "layer_norm") return affine(c, standardised(c, x, axes), false);
  return affine(c, divided(c, x, c.mean(c("Mul", {x, x}), axes), FLT_EPSILON), false);
}

Value group_norm(C c) {
  const int64_t groups = std::max<int64_t>(c.call.whole("num_groups", c.sizes().at(1)), 1);
  const int64_t each = count_of({c.sizes().begin() + 1, c.sizes().end()}) / groups;
  return affine(c, c.reshape(standardised(c, c.reshape(c.first(), {-1, each}), {1}), c.sizes()), true);
}

Value batch_norm(C c) {
  if (c.call.has("running_mean")) {
    const Value centred = c("Sub", {c.first(), by_channel(c, "running_mean")});
    return affine(c, divided(c, centred, by_channel(c, "running_var")), true);
  }
  if (c.call.base() == "instance_norm") return group_norm(c);
  Sizes axes = last_axes(c, std::max<size_t>(c.sizes().size(), 2) - 1);
  axes[0] = 0;
  return affine(c, standardised(c, c.first(), axes), true);
}

Value linear(C c) {
  const Value x = c("MatMul", {c["input"], c.transposed(c["weight"], c.sizes("weight").size())});
  return c.call.has("bias") ? c("Add", {x, c["bias"]}) : x;
}

Value attention(C c) {
  c.require(!c.call.whole("is_causal", 0) && !c.call.whole("enable_gqa", 0) && c.sizes().size() > 1);
  const Value scale = c.as(Holds::Real, "scale", 1 / std::sqrt(c.sizes().back()));
  Value scores = c("MatMul", {c("Mul", {c["query"], scale}), c.transposed(c["key"], c.sizes("key").size())});
  if (const int mask = c.call.tensor("attn_mask"); mask >= 0) {
    scores = c.types.at(mask).holds == Holds::Truth
                 ? c("Where", {c.values[mask], scores, c.number(-INFINITY)})
                 : c("Add", {scores, c["attn_mask"]});
  }
  return c("MatMul", {c("Softmax", {scores}), c["value"]});
}

Value einsum(C c) {
  OnnxValues operands;
  for (const int operand : c.call.tensors()) operands.push_back(c.values.at(operand));
  return c("Einsum", operands, {{"equation", c.call.text("equation", "")}});
}

Value channel_shuffle(C c) {
  const int64_t channels = c.sizes().at(1), groups = std::max<int64_t>(c.call.whole("groups", 1), 1);
  Sizes places(channels);
  for (int64_t i = 0; i < channels; ++i) places[i] = i % groups * (channels / groups) + i / groups;
  return c("Gather", {c.first(), c.writer.ints(places)}, {{"axis", 1}});
}

// clang-format off
constexpr auto forms = std::to_array<OnnxForm>({
    {"convolution", convolution},
    {"linear", linear},
    {"matmul", [](C c) { return c("MatMul", {c["self"], c["other"]}); }},
    {"einsum", einsum},
    {"scaled_dot_product_attention", attention},
    {"avg_pool1d avg_pool2d avg_pool3d max_pool1d max_pool2d max_pool3d", pool},
    {"adaptive_avg_pool1d adaptive_avg_pool2d", adaptive_average},
    {"adaptive_max_pool1d adaptive_max_pool2d", adaptive_max},
    {"upsample_bicubic2d upsample_bilinear2d upsample_linear1d upsample_nearest1d upsample_nearest2d", resize},
    {"pad", pad},
    {"layer_norm rms_norm", layer_norm},
    {"group_norm", group_norm},
    {"batch_norm instance_norm", batch_norm},
    {"prelu", [](C c) { return c("PRelu", {c.first(), by_channel(c, "weight")}); }},
    {"channel_shuffle", channel_shuffle},
    {"pixel_shuffle", [](C c) {
       return c("DepthToSpace", {c.first()},
                {{"blocksize", static_cast<int>(c.call.whole("upscale_factor", 1))}, {"mode", Value("CRD")}});
     }},
});
// clang-format on

}  // namespace

std::span<const OnnxForm> layer_forms() { return forms; }

}  // namespace consilium::network
