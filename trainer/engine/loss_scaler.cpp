#include "trainer/engine/loss_scaler.h"

#include <ATen/ops/_amp_foreach_non_finite_check_and_unscale.h>
#include <ATen/ops/_amp_update_scale.h>
#include <ATen/ops/full.h>

namespace consilium::trainer {

LossScaler::LossScaler(at::Device place, float first_scale)
    : scale_(at::full({1}, first_scale, at::TensorOptions(at::kFloat).device(place))),
      good_steps_(scale_.new_zeros({1}, at::kInt)),
      overflowed_(scale_.new_zeros({1})),
      one_(scale_.new_ones({1})) {}

void LossScaler::check(at::TensorList gradients) {
  overflowed_.zero_();
  // The update takes the scale out in float32. Here, in fp16, small gradients would vanish.
  for (const at::Tensor& gradient : gradients)
    at::_amp_foreach_non_finite_check_and_unscale_(gradient, overflowed_, one_);
}

void LossScaler::adjust() {
  constexpr int steps_before_doubling = 500;
  at::_amp_update_scale_(scale_, good_steps_, overflowed_, 2, 0.5, steps_before_doubling);
}

}  // namespace consilium::trainer
