#include "trainer/engine/plain_layers.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/var_mean.h>

#include "base/random.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {
namespace {

at::Tensor channel_values(const std::array<float, 3>& values, const at::Tensor& beside) {
  return at::tensor(at::ArrayRef<float>(values)).to(beside.device());
}

at::Tensor concatenate(const network::Node& node, const Stage& stage, const std::vector<at::Tensor>& values) {
  const at::Tensor& first = values[node.inputs[0]];
  const network::Shape& shape = node.shape;
  const std::array<int64_t, 4> sizes{first.size(0), shape.height, shape.width, shape.channels};
  const int64_t room = stage.room;
  const at::Tensor buffer =
      stage.extends ? first : new_map(sizes[0], {shape.height, shape.width, stage.room}, first.options());
  const at::Tensor whole =
      buffer.as_strided(sizes, {room * shape.width * shape.height, room * shape.width, room, 1});
  int64_t offset = 0;
  for (const int input : node.inputs) {
    const at::Tensor& part = values[input];
    if (offset > 0 || !stage.extends) convert(part, whole.narrow(3, offset, part.size(3)));
    offset += part.size(3);
  }
  return whole;
}

at::Tensor drop_out(const network::Node& node, const at::Tensor& x, const kernels::Step* step) {
  if (!step || node.rate == 0) return x;
  const at::Tensor rows = dense(x, x.scalar_type()).view({x.size(0), -1}),
                   y = at::empty(rows.sizes(), x.options());
  KernelLaunch on(y);
  on.map(
      kernels::Dropout{on(rows), on(y), step, Key().with(node.name).with(node.inputs[0]).bits(), node.rate});
  return y.view(x.sizes());
}

at::Tensor pool(const network::Node& node, const network::Shape& in, const at::Tensor& x,
                PlainTraining* training) {
  const at::Tensor y = new_map(x.size(0), node.shape, x.options());
  const kernels::Sliding window = sliding(in, node.shape, node.kernel);
  KernelLaunch on(y);
  if (node.op == network::Op::AveragePool) {
    on.map(kernels::AveragePool{on(x), on(y), window, node.count_padding});
  } else {
    if (training) training->winners = at::empty(y.sizes(), y.options());
    on.map(kernels::MaxPool{on(x), on(y), training ? on(training->winners) : kernels::Matrix{}, window});
  }
  return y;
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
  const at::Tensor& x = values[node.inputs[0]];
  switch (node.op) {
    case network::Op::Colour:
      return ((grey_for(node, x) - channel_values(node.mean, x)) / channel_values(node.deviation, x))
          .to(type);
    case network::Op::Concatenate:
      return concatenate(node, stage, values);
    case network::Op::Flatten:
      return dense(x, type).view({x.size(0), 1, 1, -1});
    case network::Op::Dropout:
      return drop_out(node, x, training ? training->step : nullptr);
    default:
      return pool(node, graph.nodes[node.inputs[0]].shape, x, training);
  }
}

std::vector<at::Tensor> plain_backward(const network::Graph& graph, const Stage& stage,
                                       const at::Tensor& gradient, const PlainTraining& training) {
  const network::Node& node = graph.nodes[stage.layer];
  const network::Shape& in = graph.nodes[node.inputs[0]].shape;
  switch (node.op) {
    case network::Op::Colour:
      TORCH_CHECK(!node.standardise, "a standardised image has no gradient");
      return {(gradient.to(at::kFloat) / channel_values(node.deviation, gradient)).sum(3, /*keepdim=*/true)};
    case network::Op::Concatenate: {
      std::vector<int64_t> widths;
      widths.reserve(node.inputs.size());
      for (const int input : node.inputs) widths.push_back(graph.nodes[input].shape.channels);
      return gradient.split_with_sizes(widths, 3);
    }
    case network::Op::Flatten:
      return {dense(gradient, gradient.scalar_type()).view({-1, in.height, in.width, in.channels})};
    case network::Op::Dropout:
      return {drop_out(node, gradient, training.step)};
    default: {
      const at::Tensor result = new_map(gradient.size(0), in, gradient.options());
      KernelLaunch on(result);
      on.map(kernels::PoolGradient{on(gradient), on(result), on(training.winners),
                                   sliding(in, node.shape, node.kernel), node.count_padding});
      return {result};
    }
  }
}

}  // namespace consilium::trainer
