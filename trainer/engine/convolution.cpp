#include "trainer/engine/convolution.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>

#include <algorithm>

#include "trainer/engine/launch.h"
#include "trainer/engine/plain_layers.h"
#include "trainer/engine/products.h"
#include "trainer/engine/winograd.h"

namespace consilium::trainer {
namespace {

bool gives_logits(const network::Graph& graph, const Stage& stage) {
  const network::Node& node = graph.nodes[stage.output];
  return node.is(network::op::linear) && node.shape.height * node.shape.width == 1 &&
         std::ranges::count(graph.outputs, stage.output) > 0;
}

}  // namespace

bool keeps_float_weight(const network::Graph& graph, const Stage& stage) {
  return stage.colour >= 0 || gives_logits(graph, stage);
}

Convolution::Convolution(const network::Graph& graph, const Stage& stage, const Device& device,
                         int64_t images, Weight weight)
    : type_(gives_logits(graph, stage) ? at::kFloat : device.type) {
  const network::Node& node = graph.nodes[stage.layer];
  if (stage.colour >= 0) stem_.emplace(graph.nodes[stage.colour], node, device);
  in_ = stem_ ? stem_->shape() : graph.nodes[node.inputs[0]].shape;
  out_ = node.shape;
  kernel_ = stem_ ? stem_->kernel() : node.kernel;
  groups_ = node.groups;
  // Of the layers that give one pixel, only those of a squeeze-and-excitation are frequent enough to matter.
  const bool excites = node.is(network::op::convolution) && node.bias && kernel_ == network::Kernel{};
  own_products_ = trainer::has_own_products(device) && in_.channels % 2 == 0 && out_.channels % 2 == 0 &&
                  (out_.height * out_.width > 1 || excites);
  method_ = choose_method(images, device.place.is_cuda(), weight);
}

Convolution::Method Convolution::choose_method(int64_t images, bool gpu, Weight weight) const {
  if (groups_ > 1) return !gpu && depthwise::fits(layer(), groups_) ? Method::Depthwise : Method::Library;
  if (out_.height * out_.width == 1) return Method::Product;
  const bool windows_overlap = std::max(kernel_.height, kernel_.width) > kernel_.stride;
  if (own_products_ && (!windows_overlap || weight == Weight::Int8)) return Method::Product;
  // The library plans for each new shape on a GPU, and rearranges a CPU's weights on every call. With few
  // pixels for each weight that costs more than laying the windows out.
  const bool few_pixels = images * out_.height * out_.width <= 512;
  if (gpu) return few_pixels || kernel_.height * kernel_.width == 1 ? Method::Product : Method::Library;
  if (few_pixels && weight == Weight::Changing) return Method::Product;
  // Matrix products in float32 go to a BLAS that may reach only half the rate of the library's convolutions.
  return type_ == at::kBFloat16 && winograd::pays(kernel_, in_, out_, images) ? Method::Winograd
                                                                              : Method::Library;
}

std::array<int64_t, 2> Convolution::padding() const {
  return {pads() ? 0 : kernel_.top, pads() ? 0 : kernel_.left};
}

network::Shape Convolution::operand_shape() const {
  if (!pads()) return in_;
  return {in_.height + kernel_.top + kernel_.bottom, in_.width + kernel_.left + kernel_.right, in_.channels};
}

at::Tensor Convolution::operand(const at::Tensor& x) const {
  at::Tensor input = stem_ ? stem_->patches(x) : dense(x, type_);
  if (pads())
    return at::constant_pad_nd(input, {0, 0, kernel_.left, kernel_.right, kernel_.top, kernel_.bottom});
  if (!unfolds()) return input;
  const at::Tensor taps = at::empty(
      {x.size(0), out_.height, out_.width, kernel_.height * kernel_.width, in_.channels}, input.options());
  KernelLaunch on(taps);
  on.map(kernels::Unfold{on(input), on(taps), sliding(in_, out_, kernel_)});
  return taps.flatten(3);
}

at::Tensor Convolution::weight(const at::Tensor& stored) const {
  const at::Tensor weight = dense(stem_ ? stem_->weight(stored) : stored, type_);
  if (method_ == Method::Depthwise) return depthwise::transform(weight);
  return method_ == Method::Winograd ? winograd::transform(weight) : weight;
}

at::Tensor Convolution::forward(const at::Tensor& operand, const at::Tensor& weight) const {
  if (method_ == Method::Winograd) return winograd::forward(operand, weight);
  if (method_ == Method::Depthwise) return depthwise::forward(layer(), operand, weight);
  if (method_ == Method::Product) {
    const at::Tensor rows = own_products_ ? PackedMatrix::transposed(weight.flatten(1)).multiply(operand)
                                          : at::mm(operand.flatten(0, 2), weight.flatten(1).t());
    return rows.view({-1, out_.height, out_.width, out_.channels});
  }
  return channels_last(at::convolution(channels_first(operand), channels_first(weight), {}, stride(),
                                       padding(), {1, 1}, false, {0, 0}, groups_));
}

at::Tensor Convolution::backward(const at::Tensor& operand, const at::Tensor& weight,
                                 const at::Tensor& gradient, const Wanted& wanted) const {
  Wanted direct = wanted;
  const bool converts = wanted.weight.defined() && (stem_ || wanted.weight.scalar_type() != type_);
  if (converts) direct.weight = at::empty((stem_ ? weight : wanted.weight).sizes(), operand.options());
  const at::Tensor incoming = dense(gradient, type_);
  at::Tensor result;
  if (method_ == Method::Winograd) {
    if (direct.weight.defined()) winograd::weight_gradient(operand, incoming, direct.weight);
    if (direct.input) result = winograd::input_gradient(incoming, weight);
  } else if (method_ == Method::Depthwise) {
    if (direct.weight.defined()) depthwise::weight_gradient(layer(), operand, incoming, direct.weight);
    if (direct.input) result = depthwise::input_gradient(layer(), incoming, weight);
  } else {
    result = method_ == Method::Product ? product_backward(operand, weight, incoming, direct)
                                        : library_backward(operand, weight, incoming, direct);
  }
  if (converts)
    stem_ ? stem_->weight_gradient(direct.weight, wanted.weight)
          : convert(direct.weight.flatten(1), wanted.weight.flatten(1));
  return result;
}

at::Tensor Convolution::product_backward(const at::Tensor& operand, const at::Tensor& weight,
                                         const at::Tensor& gradient, const Wanted& wanted) const {
  const at::Tensor rows = gradient.flatten(0, 2);
  if (wanted.weight.defined()) {
    at::Tensor target = wanted.weight.flatten(1);
    if (own_products_) {
      multiply_transposed(rows, operand.flatten(0, 2), target);
    } else {
      at::mm_out(target, rows.t(), operand.flatten(0, 2));
    }
  }
  if (!wanted.input) return {};
  const at::Tensor matrix = weight.flatten(1);
  const at::Tensor taps = (own_products_ ? PackedMatrix::plain(matrix).multiply(rows) : at::mm(rows, matrix))
                              .view({-1, in_.channels});
  if (!unfolds()) return taps.view(operand.sizes());
  const at::Tensor result = new_map(operand.size(0), in_, taps.options());
  KernelLaunch on(result);
  on.map(kernels::UnfoldGradient{on(taps), on(result), sliding(in_, out_, kernel_)});
  return result;
}

at::Tensor Convolution::library_backward(const at::Tensor& operand, const at::Tensor& weight,
                                         const at::Tensor& gradient, const Wanted& wanted) const {
  const auto [of_input, of_weight, of_bias] = at::convolution_backward(
      channels_first(gradient), channels_first(operand), channels_first(weight), {}, stride(), padding(),
      {1, 1}, false, {0, 0}, groups_, {wanted.input, wanted.weight.defined(), false});
  if (wanted.weight.defined()) convert(channels_last(of_weight).flatten(1), wanted.weight.flatten(1));
  if (!wanted.input) return {};
  const at::Tensor result = channels_last(of_input);
  return pads() ? result.narrow(1, kernel_.top, in_.height).narrow(2, kernel_.left, in_.width).contiguous()
                : result;
}

}  // namespace consilium::trainer
