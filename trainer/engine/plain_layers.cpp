#include "trainer/engine/plain_layers.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/var_mean.h>

#include <stdexcept>

#include "base/random.h"
#include "network/operators/operator.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {
namespace {

using Tensors = std::vector<at::Tensor>;

struct Forward {
  const network::Node& node;
  const network::Shape& in;  ///< Of `x`, the first input.
  const at::Tensor& x;
  const Stage& stage;
  const Tensors& values;
  at::ScalarType type;
  PlainTraining* training;
};

struct Backward {
  const network::Node& node;
  network::Shapes in;
  const at::Tensor& gradient;
  const PlainTraining& training;
};

at::Tensor channel_values(const std::array<float, 3>& values, const at::Tensor& beside) {
  return at::tensor(at::ArrayRef<float>(values)).to(beside.device());
}

at::Tensor colour(const Forward& pass) {
  // With numbers and not tensors of them, since a CUDA graph cannot record a copy from the host.
  const at::Tensor grey = grey_for(pass.node, pass.x),
                   colours = new_map(grey.size(0), pass.node.shape, grey.options().dtype(pass.type));
  for (int c = 0; c < 3; ++c)
    colours.narrow(3, c, 1).copy_((grey - pass.node.mean[c]) / pass.node.deviation[c]);
  return colours;
}

Tensors colour_gradient(const Backward& pass) {
  TORCH_CHECK(!pass.node.standardise, "a standardised image has no gradient");
  const at::Tensor deviation = channel_values(pass.node.deviation, pass.gradient);
  return {(pass.gradient.to(at::kFloat) / deviation).sum(3, /*keepdim=*/true)};
}

at::Tensor concatenate(const Forward& pass) {
  const Stage& stage = pass.stage;
  const network::Shape& shape = pass.node.shape;
  const std::array<int64_t, 4> sizes{pass.x.size(0), shape.height, shape.width, shape.channels};
  const int64_t room = stage.room;
  const at::Tensor buffer =
      stage.extends ? pass.x : new_map(sizes[0], {shape.height, shape.width, stage.room}, pass.x.options());
  const at::Tensor whole =
      buffer.as_strided(sizes, {room * shape.width * shape.height, room * shape.width, room, 1});
  int64_t offset = 0;
  for (const int input : pass.node.inputs) {
    const at::Tensor& part = pass.values[input];
    if (offset > 0 || !stage.extends) convert(part, whole.narrow(3, offset, part.size(3)));
    offset += part.size(3);
  }
  return whole;
}

Tensors concatenate_gradient(const Backward& pass) {
  std::vector<int64_t> widths;
  widths.reserve(pass.in.size());
  for (const network::Shape& part : pass.in) widths.push_back(part.channels);
  return pass.gradient.split_with_sizes(widths, 3);
}

at::Tensor flatten(const Forward& pass) { return dense(pass.x, pass.type).view({pass.x.size(0), 1, 1, -1}); }

Tensors flatten_gradient(const Backward& pass) {
  const network::Shape& in = pass.in[0];
  return {dense(pass.gradient, pass.gradient.scalar_type()).view({-1, in.height, in.width, in.channels})};
}

at::Tensor drop_out(const network::Node& node, const at::Tensor& x, const kernels::Step* step) {
  if (!step || node.rate == 0) return x;
  const at::Tensor rows = dense(x, x.scalar_type()).view({x.size(0), -1}),
                   y = at::empty(rows.sizes(), x.options());
  KernelLaunch on(y);
  on.map(kernels::Dropout{on(rows), on(y), step, Key().with(node.name).with(node.inputs[0]).bits(), node.rate,
                          node.is(network::op::drop_path)});
  return y.view(x.sizes());
}

at::Tensor dropout(const Forward& pass) {
  return drop_out(pass.node, pass.x, pass.training ? pass.training->step : nullptr);
}

Tensors dropout_gradient(const Backward& pass) {
  return {drop_out(pass.node, pass.gradient, pass.training.step)};
}

at::Tensor average_pool(const Forward& pass) {
  const network::Node& node = pass.node;
  at::Tensor y = new_map(pass.x.size(0), node.shape, pass.x.options());
  KernelLaunch on(y);
  on.map(
      kernels::AveragePool{on(pass.x), on(y), sliding(pass.in, node.shape, node.kernel), node.count_padding});
  return y;
}

at::Tensor max_pool(const Forward& pass) {
  const network::Node& node = pass.node;
  at::Tensor y = new_map(pass.x.size(0), node.shape, pass.x.options()), winners;
  if (pass.training) pass.training->winners = winners = at::empty(y.sizes(), y.options());
  KernelLaunch on(y);
  on.map(kernels::MaxPool{on(pass.x), on(y), on(winners), sliding(pass.in, node.shape, node.kernel)});
  return y;
}

Tensors pool_gradient(const Backward& pass) {
  const network::Node& node = pass.node;
  const at::Tensor result = new_map(pass.gradient.size(0), pass.in[0], pass.gradient.options());
  KernelLaunch on(result);
  on.map(kernels::PoolGradient{on(pass.gradient), on(result), on(pass.training.winners),
                               sliding(pass.in[0], node.shape, node.kernel), node.count_padding});
  return {result};
}

struct PlainKernel {
  const network::Operator* op;
  at::Tensor (*forward)(const Forward&);
  Tensors (*backward)(const Backward&);
};

constexpr std::array<PlainKernel, 7> plain_kernels{{
    {&network::op::average_pool, average_pool, pool_gradient},
    {&network::op::colour, colour, colour_gradient},
    {&network::op::concatenate, concatenate, concatenate_gradient},
    {&network::op::drop_path, dropout, dropout_gradient},
    {&network::op::dropout, dropout, dropout_gradient},
    {&network::op::flatten, flatten, flatten_gradient},
    {&network::op::max_pool, max_pool, pool_gradient},
}};

const PlainKernel& kernel_for(const network::Node& node) {
  for (const PlainKernel& kernel : plain_kernels)
    if (kernel.op == node.op) return kernel;
  throw std::logic_error("the operator '" + std::string(node.op->name) + "' has no kernel and no ATen form");
}

}  // namespace

kernels::Sliding sliding(const network::Shape& in, const network::Shape& out, const network::Kernel& kernel) {
  return {in.height,    in.width,      out.height, out.width,  kernel.height,
          kernel.width, kernel.stride, kernel.top, kernel.left};
}

at::Tensor new_map(int64_t images, const network::Shape& shape, const at::TensorOptions& options) {
  return at::empty({images, shape.height, shape.width, shape.channels}, options);
}

at::Tensor grey_for(const network::Node& colour, const at::Tensor& grey) {
  if (!colour.standardise) return grey.contiguous();
  const auto [variance, mean] = at::var_mean(grey, {1, 2, 3}, /*unbiased=*/false, /*keepdim=*/true);
  return ((grey - mean) * (variance + 1e-6).rsqrt()).contiguous();
}

at::Tensor plain_forward(const network::Graph& graph, const Stage& stage,
                         const std::vector<at::Tensor>& values, at::ScalarType type,
                         PlainTraining* training) {
  const network::Node& node = graph.nodes[stage.layer];
  const int input = node.inputs[0];
  return kernel_for(node).forward(
      {node, graph.nodes[input].shape, values[input], stage, values, type, training});
}

std::vector<at::Tensor> plain_backward(const network::Graph& graph, const Stage& stage,
                                       const at::Tensor& gradient, const PlainTraining& training) {
  const network::Node& node = graph.nodes[stage.layer];
  return kernel_for(node).backward({node, network::input_shapes(graph, node), gradient, training});
}

}  // namespace consilium::trainer
