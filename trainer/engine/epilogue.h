#pragma once

#include "trainer/engine/launch.h"
#include "trainer/engine/parameters.h"
#include "trainer/engine/replicas.h"

namespace consilium::trainer {

/// A gradient as up to two terms. The kernel that reads it adds them, which saves a pass over memory.
struct Gradient {
  at::Tensor first, second;

  void add(const at::Tensor& term);
  at::Tensor total() const;
};

/// What a pass over one batch needs besides the tensors.
struct PassContext {
  const kernels::Step* step = nullptr;  ///< On the device. Null where nothing trains.
  Replicas* replicas = nullptr;
  int replica_count = 1;
  at::Tensor counters;
};

/// All of a stage but its layer, in training: y = relu(activation(affine(z)) * gain + residual).
class Epilogue {
 public:
  Epilogue(const network::Graph& graph, const Stage& stage, const Parameters& parameters,
           const Device& device);

  /// Overwrites `z` where the stage's own layer made it and the backward pass has no use for it.
  at::Tensor forward(const at::Tensor& z, const at::Tensor& residual, const PassContext& context);

  struct Gradients {
    at::Tensor z, residual;
  };
  /// Writes the parameters' gradients. `earlier`, if defined, is added to z's.
  Gradients backward(const Gradient& gradient, const at::Tensor& earlier, const PassContext& context);

 private:
  bool activates() const { return stage_.activation != kernels::Activation::none; }
  kernels::Moments moments() const;
  kernels::Incoming incoming(KernelLaunch& on, const Gradient& gradient, bool gated) const;
  void sum(const KernelLaunch& on, const kernels::Reduction& kernel, const PassContext& context) const;

  Stage stage_;
  int pixels_;
  bool owns_z_, live_norm_ = false;
  kernels::Norm norm_;
  at::Tensor bias_, layer_scale_, weight_gradient_, bias_gradient_, moments_;
  at::Tensor z_, y_;  ///< From one pass to the other.
};

}  // namespace consilium::trainer
