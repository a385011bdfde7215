#pragma once

#include <ATen/core/Tensor.h>

#include "network/graph.h"
#include "trainer/engine/products.h"

/// A 3 x 3 convolution of stride 1 and padding 1 as 16 matrix products, with 2.25 times fewer
/// multiplications. It goes through a map in runs of tiles whose transformed values stay in the CPU's cache.
namespace consilium::trainer::winograd {

/// Whether it applies to this convolution and beats the direct way, for batches of `images`.
bool pays(const network::Kernel& kernel, const network::Shape& in, const network::Shape& out, int64_t images);

/// From [out, 3, 3, in] to [16, out, in].
at::Tensor transform(const at::Tensor& weight);

/// Applied as the result is written.
struct Finish {
  at::Tensor bias, residual;
  bool relu = false;
};
at::Tensor forward(const at::Tensor& x, const at::Tensor& transformed, const Finish& finish = {});
/// With each of the 16 planes of transform() packed as transposed.
at::Tensor forward(const at::Tensor& x, const std::vector<PackedMatrix>& planes, const Finish& finish);
at::Tensor input_gradient(const at::Tensor& gradient, const at::Tensor& transformed);
/// Writes `result`, which is [out, 3, 3, in].
void weight_gradient(const at::Tensor& x, const at::Tensor& gradient, const at::Tensor& result);

}  // namespace consilium::trainer::winograd
