#include "trainer/engine/fused_convolution.h"

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/cudnn_convolution_add_relu.h>
#include <ATen/ops/cudnn_convolution_relu.h>
#include <ATen/ops/empty.h>

#include "trainer/engine/launch.h"
#include "trainer/engine/parameters.h"
#include "trainer/engine/plain_layers.h"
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
  at::Tensor layer_scale;
  if (stage.layer_scale >= 0)
    layer_scale =
        stored(weights, network::parameters_of(graph, graph.nodes[stage.layer_scale])[0], device.place);
  const int channels = graph.nodes[stage.output].shape.channels;
  FixedAffine affine{at::empty({channels}, device.floats()), at::empty({channels}, device.floats())};
  KernelLaunch(affine.scale)
      .map(kernels::FixedNorm{norm, stage.gain, floats_of(affine.scale), floats_of(affine.shift),
                              floats_of(layer_scale)});
  return affine;
}

FusedConvolution::FusedConvolution(const network::Graph& graph, const Stage& stage, const Weights& weights,
                                   const Device& device, int64_t images, bool lasting, bool int8)
    : convolution_(graph, stage, device, images,
                   int8 ? Convolution::Weight::Int8 : Convolution::Weight::Fixed),
      activation_(stage.activation),
      relu_(stage.relu),
      bare_(stage.output == stage.layer && !graph.nodes[stage.layer].bias),
      method_(choose_method(device, lasting, stage.residual >= 0)) {
  const network::Node& node = graph.nodes[stage.layer];
  const FixedAffine affine = fixed_affine(graph, stage, weights, device);
  const at::Tensor original = stored(weights, network::parameters_of(graph, node)[0], device.place);
  const at::Tensor scaled =
      at::empty(original.sizes(), keeps_float_weight(graph, stage) ? device.floats() : device.options());
  convert(original.flatten(1), scaled.flatten(1), affine.scale);
  weight_ = convolution_.weight(scaled);
  bias_ =
      method_ == Method::OneDnn || method_ == Method::CuDnn ? dense(affine.shift, device.type) : affine.shift;

  if (method_ == Method::OneDnn) {
    const network::Shape in = convolution_.operand_shape();
    weight_ = call("mkldnn::_reorder_convolution_weight", "",
                   {channels_first(weight_), convolution_.padding(), convolution_.stride(), no_dilation,
                    convolution_.groups(), std::vector<int64_t>{images, in.channels, in.height, in.width}});
  } else if (method_ == Method::Packed) {
    packed_.push_back(PackedMatrix::transposed(weight_.flatten(1), int8));
    // Rounded as the library takes it, so that a model in bf16 predicts the same by either.
    if (!int8 && activation_ == kernels::Activation::none)
      bias_ = dense(dense(bias_, device.type), at::kFloat);
  } else if (method_ == Method::Winograd && convolution_.has_own_products()) {
    for (const at::Tensor& plane : weight_.unbind()) packed_.push_back(PackedMatrix::transposed(plane));
  }
  if (!packed_.empty()) weight_.reset();
}

FusedConvolution::Method FusedConvolution::choose_method(const Device& device, bool lasting,
                                                         bool has_residual) const {
  switch (convolution_.method()) {
    case Convolution::Method::Product:
      return convolution_.has_own_products() ? Method::Packed : Method::Separate;
    case Convolution::Method::Winograd:
      return activation_ == kernels::Activation::none ? Method::Winograd : Method::Separate;
    case Convolution::Method::Depthwise:
      return relu_ || has_residual || activation_ == kernels::Activation::gelu ? Method::Separate
                                                                               : Method::Depthwise;
    case Convolution::Method::Library:
      break;
  }
  if (device.place.is_cpu()) return at::hasMKLDNN() ? Method::OneDnn : Method::Separate;
  return lasting && relu_ && convolution_.groups() == 1 ? Method::CuDnn : Method::Separate;
}

at::Tensor FusedConvolution::operator()(const at::Tensor& x, const at::Tensor& residual, bool spare) const {
  const at::Tensor operand = convolution_.operand(x);
  if (method_ == Method::Packed) return packed(operand, residual, spare);
  if (method_ == Method::Winograd) {
    const winograd::Finish finish{bias_, residual, relu_};
    return packed_.empty() ? winograd::forward(operand, weight_, finish)
                           : winograd::forward(operand, packed_, finish);
  }
  if (method_ == Method::Depthwise)
    return depthwise::forward(convolution_.layer(), operand, weight_, bias_,
                              activation_ == kernels::Activation::silu);
  if (method_ != Method::Separate) {
    const at::Tensor other =
        residual.defined() ? channels_first(dense(residual, operand.scalar_type())) : residual;
    return channels_last(method_ == Method::OneDnn ? one_dnn(channels_first(operand), other, spare)
                                                   : cu_dnn(channels_first(operand), other));
  }
  at::Tensor y = convolution_.forward(operand, weight_);
  if (bare_) return y;
  KernelLaunch on(y);
  on.map(kernels::Affine{.x = on(y),
                         .y = on(y),
                         .residual = on(residual),
                         .shift = floats_of(bias_),
                         .relu = relu_,
                         .activation = activation_});
  return y;
}

at::Tensor FusedConvolution::packed(const at::Tensor& x, const at::Tensor& residual, bool spare) const {
  at::Tensor y = spare && residual.is_contiguous()
                     ? residual
                     : new_map(x.size(0), convolution_.layer().out, x.options());
  KernelLaunch on(y);
  packed_[0].multiply(x, {.y = on(y),
                          .residual = on(residual),
                          .shift = floats_of(bias_),
                          .activation = activation_,
                          .relu = relu_});
  return y;
}

at::Tensor FusedConvolution::one_dnn(const at::Tensor& x, const at::Tensor& residual, bool spare) const {
  std::vector<c10::IValue> arguments{
      x, weight_, bias_, convolution_.padding(), convolution_.stride(), no_dilation, convolution_.groups()};
  const c10::IValue none, no_scalars = c10::List<std::optional<at::Scalar>>();
  if (!residual.defined()) {
    const bool gelu = activation_ == kernels::Activation::gelu,
               silu = activation_ == kernels::Activation::silu;
    const char* const last = gelu ? "gelu" : silu ? "swish" : relu_ ? "relu" : "none";
    // GELU's "none" is its approximation.
    arguments.insert(arguments.end(), {last, no_scalars, gelu ? c10::IValue("none") : none});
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
