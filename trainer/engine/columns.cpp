#include "trainer/engine/columns.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

namespace consilium::trainer {

at::Tensor to_tensor(const study::Column& column, at::Device place) {
  return at::tensor(column.values).view({-1, 1, 1, column.width}).to(place);
}

Weights standardising_weights(const std::string& name, const study::Column& column) {
  const at::Tensor values = to_tensor(column, at::kCPU).flatten(1).to(at::kDouble);
  const at::Tensor mean = values.nanmean(0).nan_to_num();
  const at::Tensor scale = (values - mean).square().nanmean(0).rsqrt().nan_to_num(0, 0);
  return {{name + ".mean", mean.to(at::kFloat)}, {name + ".scale", scale.to(at::kFloat)}};
}

}  // namespace consilium::trainer
