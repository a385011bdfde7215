#pragma once

#include <ATen/core/Tensor.h>

#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// Keeps fp16 gradients within range, as PyTorch's GradScaler does: the loss is multiplied by a power of two,
/// which halves when a gradient overflows and doubles after many steps without. The host never waits for it,
/// so it works within a CUDA graph.
class LossScaler {
 public:
  LossScaler(at::Device place, float first_scale);

  /// One float32 each. A step whose gradients `overflowed` must change nothing.
  const at::Tensor& scale() const { return scale_; }
  const at::Tensor& overflowed() const { return overflowed_; }

  /// Between the backward pass and the update.
  void check(at::TensorList gradients);
  /// After the update.
  void adjust();

  Weights state() const { return {{"loss_scale", scale_}, {"loss_scale_steps", good_steps_}}; }

 private:
  at::Tensor scale_, good_steps_, overflowed_, one_;
};

}  // namespace consilium::trainer
