#include "trainer/engine/epilogue.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

namespace consilium::trainer {
namespace {

at::Tensor new_like(const at::Tensor& tensor) { return at::empty(tensor.sizes(), tensor.options()); }

}  // namespace

void Gradient::add(const at::Tensor& term) {
  if (second.defined()) first = total();
  (first.defined() ? second : first) = term;
}

at::Tensor Gradient::total() const {
  if (!second.defined()) return first;
  const at::Tensor sum = new_like(first);
  KernelLaunch on(sum);
  on.map(kernels::Affine{.x = on(first), .y = on(sum), .residual = on(second)});
  return sum;
}

Epilogue::Epilogue(const network::Graph& graph, const Stage& stage, const Parameters& parameters,
                   const Device& device)
    : stage_(stage), owns_z_(has_weights(graph, stage)) {
  const network::Shape& shape = graph.nodes[stage.output].shape;
  pixels_ = shape.height * shape.width;
  if (owns_z_ && graph.nodes[stage.layer].bias) {
    bias_ = parameters.of(stage.layer)[1].value;
    bias_gradient_ = parameters.of(stage.layer)[1].gradient;
  }
  if (stage.layer_scale >= 0) {
    layer_scale_ = parameters.of(stage.layer_scale)[0].value;
    weight_gradient_ = parameters.of(stage.layer_scale)[0].gradient;
    moments_ = at::zeros({6, shape.channels}, device.floats());
  }
  if (stage.norm < 0) return;
  const auto& entries = parameters.of(stage.norm);
  norm_ = norm_of(graph.nodes[stage.norm],
                  {entries[0].value, entries[1].value, entries[2].value, entries[3].value});
  weight_gradient_ = entries[0].gradient;
  bias_gradient_ = entries[1].gradient;
  live_norm_ = weight_gradient_.defined();
  moments_ = at::empty({6, shape.channels}, device.floats());
  if (!live_norm_)
    KernelLaunch(entries[0].value).map(kernels::FixedNorm{norm_, 1, moments().scale, moments().shift});
}

kernels::Moments Epilogue::moments() const {
  if (!moments_.defined()) return {.shift = floats_of(bias_)};
  const auto row = [&](int i) { return floats_of(moments_) + i * moments_.size(1); };
  return {row(0), row(1), row(2), row(3), row(4), row(5)};
}

void Epilogue::sum(const KernelLaunch& on, const kernels::Reduction& kernel,
                   const PassContext& context) const {
  if (!context.replicas || !live_norm_) return on.sum(kernel, context.counters);
  const at::Tensor sums = at::empty({2, moments_.size(1)}, moments_.options());
  on.sum(kernel, context.counters, {.to = floats_of(sums)});
  context.replicas->sum(sums);
  on.sum(kernel, context.counters, {.from = floats_of(sums)});
}

at::Tensor Epilogue::forward(const at::Tensor& z, const at::Tensor& residual, const PassContext& context) {
  const kernels::Moments affine = moments();
  if (!affine.shift && !residual.defined() && !stage_.relu && !activates()) return z;
  KernelLaunch on(z);
  if (live_norm_ || activates() || layer_scale_.defined()) z_ = z;
  if (live_norm_) sum(on, kernels::BatchMoments{on(z), norm_, affine, context.step, pixels_}, context);
  if (layer_scale_.defined()) {
    KernelLaunch(layer_scale_)
        .map(kernels::FixedNorm{
            {.bias = floats_of(bias_)}, 1, affine.scale, affine.shift, floats_of(layer_scale_)});
  }
  at::Tensor y = owns_z_ && !z_.defined() ? z : new_like(z);
  on.map(kernels::Affine{on(z), on(y), on(residual), affine.scale, affine.shift, stage_.gain, stage_.relu,
                         live_norm_ ? context.step : nullptr, pixels_, stage_.activation});
  if (stage_.relu && (!live_norm_ || residual.defined())) y_ = y;
  return y;
}

kernels::Incoming Epilogue::incoming(KernelLaunch& on, const Gradient& gradient, bool gated) const {
  if (gated && !y_.defined())
    return {on(gradient.first), on(gradient.second), on(z_),
            moments().scale,    moments().shift,     stage_.activation};
  return {on(gradient.first), on(gradient.second), gated ? on(y_) : kernels::Matrix{}};
}

Epilogue::Gradients Epilogue::backward(const Gradient& gradient, const at::Tensor& earlier,
                                       const PassContext& context) {
  KernelLaunch on(gradient.first);
  const bool sums = bias_gradient_.defined() && context.step;
  const bool transforms = moments_.defined() || stage_.gain != 1 || earlier.defined();
  // The gradient behind the activation is written out where more than the last pass here will read it, and
  // a second reading would cost more.
  const bool gated = stage_.relu || activates(), is_plain = !gated && !gradient.second.defined();
  const bool keeps = !is_plain && (stage_.residual >= 0 || !transforms ||
                                   (sums && (gradient.second.defined() || activates())));
  const at::Tensor kept = keeps ? new_like(gradient.first) : at::Tensor();

  if (sums) {
    // A batch norm's sums cover all replicas already, and the gradients are summed over them again.
    const float gain = live_norm_ ? stage_.gain / context.replica_count : stage_.gain;
    sum(on,
        kernels::AffineSums{incoming(on, gradient, gated), on(weight_gradient_.defined() ? z_ : at::Tensor()),
                            on(kept), moments(), floats_of(weight_gradient_), floats_of(bias_gradient_), gain,
                            context.step, pixels_, layer_scale_.defined() ? floats_of(bias_) : nullptr},
        context);
  } else if (keeps) {
    on.map(kernels::AffineGradient{incoming(on, gradient, gated), on(kept)});
  }

  Gradients result{keeps ? kept : gradient.first, keeps ? kept : gradient.first};
  if (transforms) {
    result.z = keeps && stage_.residual < 0 ? kept : new_like(gradient.first);
    const kernels::Incoming source = keeps ? incoming(on, {kept}, false) : incoming(on, gradient, gated);
    on.map(kernels::AffineGradient{source, on(result.z), on(earlier), on(live_norm_ ? z_ : at::Tensor()),
                                   moments(), stage_.gain, context.step, pixels_});
  }
  z_ = y_ = at::Tensor();
  return result;
}

}  // namespace consilium::trainer
