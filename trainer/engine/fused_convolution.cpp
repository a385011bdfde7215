#include "trainer/engine/fused_convolution.h"

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/cudnn_convolution_add_relu.h>
#include <ATen/ops/cudnn_convolution_relu.h>
#include <ATen/ops/empty.h>

#include "trainer/engine/launch.h"
#include "trainer/engine/parameters.h"
#include "trainer/engine/winograd.h"

namespace consilium::trainer {
namespace {

/// oneDNN's fused operators have no C++ functions, only entries in the dispatcher.
at::Tensor call(const char* name, const char* overload, std::vector<c10::IValue> arguments) {
  c10::Dispatcher::singleton().findSchemaOrThrow(name, overload).callBoxed(arguments);
  return arguments.front().toTensor();
}

constexpr std::array<int64_t, 2> no_dilation{1, 1};

}  // namespace

FixedAffine fixed_affine(const network::Graph& graph, const Stage& stage, const Weights& weights,
                         const Device& device) {
  std::vector<at::Tensor> tensors;
  kernels::Norm norm;
  if (stage.norm >= 0) {
    for (const network::Parameter& parameter : network::parameters_of(graph, graph.nodes[stage.norm]))
      tensors.push_back(stored(weights, parameter, device.place));
    norm = norm_of(graph.nodes[stage.norm], tensors);
  } else if (stage.layer >= 0 && graph.nodes[stage.layer].bias) {
    tensors.push_back(
        stored(weights, network::parameters_of(graph, graph.nodes[stage.layer])[1], device.place));
    norm.bias = floats_of(tensors[0]);
  }
  const int channels = graph.nodes[stage.output].shape.channels;
  FixedAffine affine{at::empty({channels}, device.floats()), at::empty({channels}, device.floats())};
  KernelLaunch(affine.scale)
      .map(kernels::FixedNorm{norm, stage.gain, floats_of(affine.scale), floats_of(affine.shift)});
  return affine;
}

FusedConvolution::FusedConvolution(const network::Graph& graph, const Stage& stage, const Weights& weights,
                                   const Device& device, int64_t images, bool lasting)
    : convolution_(graph, stage, device, images, /*fixed=*/true),
      relu_(stage.relu),
      bare_(stage.output == stage.layer && !graph.nodes[stage.layer].bias) {
  const network::Node& node = graph.nodes[stage.layer];
  const FixedAffine affine = fixed_affine(graph, stage, weights, device);
  const at::Tensor original = stored(weights, network::parameters_of(graph, node)[0], device.place);
  const at::Tensor scaled =
      at::empty(original.sizes(), keeps_float_weight(graph, stage) ? device.floats() : device.options());
  convert(original.flatten(1), scaled.flatten(1), affine.scale);
  weight_ = convolution_.weight(scaled);
  bias_ = affine.shift;
  if (convolution_.method() != Convolution::Method::Library) return;

  if (device.place.is_cpu() && at::hasMKLDNN()) {
    method_ = Method::OneDnn;
    const network::Shape in = convolution_.operand_shape();
    weight_ = call("mkldnn::_reorder_convolution_weight", "",
                   {channels_first(weight_), convolution_.padding(), convolution_.stride(), no_dilation,
                    convolution_.groups(), std::vector<int64_t>{images, in.channels, in.height, in.width}});
  } else if (device.place.is_cuda() && lasting && relu_ && node.groups == 1) {
    method_ = Method::CuDnn;
  }
  if (method_ != Method::Separate) bias_ = dense(bias_, device.type);
}

at::Tensor FusedConvolution::operator()(const at::Tensor& x, const at::Tensor& residual, bool spare) const {
  const at::Tensor operand = convolution_.operand(x);
  if (convolution_.method() == Convolution::Method::Winograd)
    return winograd::forward(operand, weight_, {bias_, residual, relu_});
  if (method_ != Method::Separate) {
    const at::Tensor other =
        residual.defined() ? channels_first(dense(residual, operand.scalar_type())) : residual;
    return channels_last(method_ == Method::OneDnn ? one_dnn(channels_first(operand), other, spare)
                                                   : cu_dnn(channels_first(operand), other));
  }
  at::Tensor y = convolution_.forward(operand, weight_);
  if (bare_) return y;
  KernelLaunch on(y);
  on.map(kernels::Affine{
      .x = on(y), .y = on(y), .residual = on(residual), .shift = floats_of(bias_), .relu = relu_});
  return y;
}

at::Tensor FusedConvolution::one_dnn(const at::Tensor& x, const at::Tensor& residual, bool spare) const {
  std::vector<c10::IValue> arguments{
      x, weight_, bias_, convolution_.padding(), convolution_.stride(), no_dilation, convolution_.groups()};
  const c10::IValue none, no_scalars = c10::List<std::optional<at::Scalar>>();
  if (!residual.defined()) {
    arguments.insert(arguments.end(), {relu_ ? "relu" : "none", no_scalars, none});
    return call("mkldnn::_convolution_pointwise", "", std::move(arguments));
  }
  arguments.insert(arguments.begin() + (spare ? 0 : 1), residual);
  arguments.insert(arguments.end(), {"add", none, relu_ ? c10::IValue("relu") : none, no_scalars, none});
  return call(spare ? "mkldnn::_convolution_pointwise_" : "mkldnn::_convolution_pointwise", "binary",
              std::move(arguments));
}

at::Tensor FusedConvolution::cu_dnn(const at::Tensor& x, const at::Tensor& residual) const {
  const at::Tensor weight = channels_first(weight_);
  if (!residual.defined())
    return at::cudnn_convolution_relu(x, weight, bias_, convolution_.stride(), convolution_.padding(),
                                      no_dilation, 1);
  return at::cudnn_convolution_add_relu(x, weight, residual, 1, bias_, convolution_.stride(),
                                        convolution_.padding(), no_dilation, 1);
}

}  // namespace consilium::trainer
