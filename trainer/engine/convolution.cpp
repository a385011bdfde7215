#include "trainer/engine/convolution.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>

#include <algorithm>

#include "trainer/engine/launch.h"
#include "trainer/engine/plain_layers.h"

namespace consilium::trainer {
namespace {

bool gives_logits(const Graph& graph, const Stage& stage) {
  return graph.nodes[stage.output].op == Op::Linear && std::ranges::count(graph.outputs, stage.output) > 0;
}

/// The library rearranges a CPU's weights on every call and plans for each new shape on a GPU. With few
/// pixels for each weight that costs more than laying the windows out.
bool suits_product(const Kernel& kernel, const Shape& out, int64_t images, bool gpu) {
  const int64_t pixels = images * out.height * out.width;
  if (out.height * out.width == 1) return true;
  if (const char* e = getenv("X_PIX"))
    return (kernel.height * kernel.width == 1 && getenv("X_1")) || pixels <= atoi(e);
  if (gpu) return kernel.height * kernel.width == 1 || pixels <= 512;
  return pixels <= 512;
}

}  // namespace

bool keeps_float_weight(const Graph& graph, const Stage& stage) {
  return stage.colour >= 0 || gives_logits(graph, stage);
}

Convolution::Convolution(const Graph& graph, const Stage& stage, const Device& device, int64_t images)
    : type_(gives_logits(graph, stage) ? at::kFloat : device.type) {
  const Node& node = graph.nodes[stage.layer];
  if (stage.colour >= 0) stem_.emplace(graph.nodes[stage.colour], node, device);
  in_ = stem_ ? stem_->shape() : graph.nodes[node.inputs[0]].shape;
  out_ = node.shape;
  kernel_ = stem_ ? stem_->kernel() : node.kernel;
  groups_ = node.groups;
  product_ = groups_ == 1 && suits_product(kernel_, out_, images, device.place.is_cuda());
}

std::array<int64_t, 2> Convolution::padding() const {
  return {pads() ? 0 : kernel_.top, pads() ? 0 : kernel_.left};
}

Shape Convolution::operand_shape() const {
  if (!pads()) return in_;
  return {in_.height + kernel_.top + kernel_.bottom, in_.width + kernel_.left + kernel_.right, in_.channels};
}

at::Tensor Convolution::operand(const at::Tensor& x) const {
  const at::Tensor input = stem_ ? stem_->patches(x) : dense(x, type_);
  if (pads())
    return at::constant_pad_nd(input, {0, 0, kernel_.left, kernel_.right, kernel_.top, kernel_.bottom});
  if (!unfolds()) return input;
  const at::Tensor taps = at::empty(
      {x.size(0), out_.height, out_.width, kernel_.height * kernel_.width, in_.channels}, input.options());
  Launch on(taps);
  on.map(kernels::Unfold{on(input), on(taps), sliding(in_, out_, kernel_)});
  return taps.flatten(3);
}

at::Tensor Convolution::weight(const at::Tensor& stored) const {
  return dense(stem_ ? stem_->weight(stored) : stored, type_);
}

at::Tensor Convolution::forward(const at::Tensor& operand, const at::Tensor& weight) const {
  if (product_)
    return at::mm(operand.flatten(0, 2), weight.flatten(1).t())
        .view({-1, out_.height, out_.width, out_.channels});
  return channels_last(at::convolution(channels_first(operand), channels_first(weight), {}, stride(),
                                       padding(), {1, 1}, false, {0, 0}, groups_));
}

at::Tensor Convolution::backward(const at::Tensor& operand, const at::Tensor& weight,
                                 const at::Tensor& gradient, const Wanted& wanted) const {
  Wanted direct = wanted;
  const bool converts = wanted.weight.defined() && (stem_ || wanted.weight.scalar_type() != type_);
  if (converts) direct.weight = at::empty(weight.sizes(), weight.options());
  const at::Tensor incoming = dense(gradient, type_);
  at::Tensor result = product_ ? product_backward(operand, weight, incoming, direct)
                               : library_backward(operand, weight, incoming, direct);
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
    at::mm_out(target, rows.t(), operand.flatten(0, 2));
  }
  if (!wanted.input) return {};
  const at::Tensor taps = at::mm(rows, weight.flatten(1)).view({-1, in_.channels});
  if (!unfolds()) return taps.view(operand.sizes());
  const at::Tensor result = new_map(operand.size(0), in_, taps.options());
  Launch on(result);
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
