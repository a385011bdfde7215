#include "trainer/engine/cpu_layers.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/zeros.h>

#include "trainer/engine/attention.h"
#include "trainer/engine/products.h"
#include "trainer/engine/row_launch.h"

namespace consilium::trainer {
namespace {

using network::Node;
using Tensors = CpuLayer::Tensors;

at::Tensor new_like(const at::Tensor& x) { return at::empty(x.sizes(), x.options()); }

bool fills_packs(const Node& node, const Device& /*device*/) {
  return node.shape.channels % kernels::widest_pack == 0;
}

kernels::NormalisedRows normalised(KernelLaunch& on, const Node& node, const at::Tensor& x) {
  return {on(x), static_cast<int>(x.numel() / x.size(3)), node.shape.channels, node.epsilon};
}

at::Tensor layer_norm(const Node& node, const Tensors& operands) {
  at::Tensor y = new_like(operands[0]);
  KernelLaunch on(y);
  const kernels::NormalisedRows in = normalised(on, node, operands[0]);
  run_rows(kernels::LayerNorm{in, on(y), floats_of(operands[1]), floats_of(operands[2])}, y,
           (in.pixels - 1) / kernels::NormalisedRows::together + 1);
  return y;
}

Tensors layer_norm_gradient(const Node& node, const Tensors& operands, const at::Tensor& gradient) {
  const at::Tensor result = new_like(operands[0]);
  KernelLaunch on(result);
  const kernels::NormalisedRows in = normalised(on, node, operands[0]);
  const at::Tensor partial =
      at::zeros({(in.pixels - 1) / kernels::LayerNormGradient::slab + 1, 2, in.channels}, at::kFloat);
  run_rows(
      kernels::LayerNormGradient{in, on(gradient), on(result), floats_of(operands[1]), floats_of(partial)},
      result, partial.size(0));
  const at::Tensor sums = partial.sum(0);
  return {result, sums[0], sums[1]};
}

at::Tensor shares_of(const at::Tensor& logits) { return dense(logits, at::kFloat).sigmoid(); }

at::Tensor gated(const Node& node, const at::Tensor& x, const at::Tensor& shares,
                 const at::Tensor& other = {}, const at::Tensor& sums = {}) {
  at::Tensor y = new_like(x);
  KernelLaunch on(y);
  run_rows(kernels::Gate{on(x), on(y), floats_of(shares), node.shape.height * node.shape.width,
                         node.shape.channels, on(other), floats_of(sums)},
           y, x.size(0));
  return y;
}

at::Tensor gate(const Node& node, const Tensors& operands) {
  return gated(node, operands[0], shares_of(operands[1]));
}

Tensors gate_gradient(const Node& node, const Tensors& operands, const at::Tensor& gradient) {
  const at::Tensor shares = shares_of(operands[1]), sums = at::zeros(shares.sizes(), at::kFloat);
  const at::Tensor result = gated(node, gradient, shares, operands[0], sums);
  return {result, dense(at::sigmoid_backward(sums, shares), gradient.scalar_type())};
}

bool has_even_heads(const Node& node, const Device& device) {
  return has_own_products(device) && node.shape.channels / node.groups % 2 == 0;
}

at::Tensor attend(const Node& node, const Tensors& operands) {
  return attention::forward(operands[0].contiguous(), node.groups);
}

Tensors attend_gradient(const Node& node, const Tensors& operands, const at::Tensor& gradient) {
  return {attention::input_gradient(operands[0].contiguous(), node.groups, gradient.contiguous())};
}

constexpr std::array<CpuLayer, 3> cpu_layers{{
    {&network::op::attention, has_even_heads, attend, attend_gradient},
    {&network::op::gate, fills_packs, gate, gate_gradient},
    {&network::op::layer_norm, fills_packs, layer_norm, layer_norm_gradient},
}};

}  // namespace

const CpuLayer* cpu_layer_for(const Node& node, const Device& device) {
  for (const CpuLayer& layer : cpu_layers)
    if (device.place.is_cpu() && layer.op == node.op && layer.fits(node, device)) return &layer;
  return nullptr;
}

}  // namespace consilium::trainer
