#pragma once

#include <ATen/core/Tensor.h>

/// op::attention by the products of products.h, on contiguous maps whose heads have an even width.
namespace consilium::trainer::attention {

at::Tensor forward(const at::Tensor& x, int heads);
/// Computes the softmax again.
at::Tensor input_gradient(const at::Tensor& x, int heads, const at::Tensor& gradient);

}  // namespace consilium::trainer::attention
