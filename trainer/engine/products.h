#pragma once

#include <ATen/core/Tensor.h>

#include "trainer/engine/device.h"
#include "trainer/kernels/products.h"

/// Matrix products on tensors by the kernels of kernels/products.h. They need has_own_products(). Matrices
/// are contiguous and bfloat16, and the length that a product runs over is even, unless that is the rows.
namespace consilium::trainer {

bool has_own_products(const Device& device);

/// Memory for a right operand.
class PanelBuffer {
 public:
  PanelBuffer(int64_t words, int64_t columns);
  /// Of rows of bfloat16, `rows` of them at most twice the words. The result lasts until the next call.
  kernels::products::Panels pack(const kernels::Matrix& from, int rows) const;
  kernels::products::Panels pack_transposed(const kernels::Matrix& from) const;

 private:
  at::Tensor memory_;
  kernels::products::Panels panels_;
};

/// A right operand that is packed once.
class PackedMatrix {
 public:
  /// For x * weight^T. With `int8` each row of the weight, and later of x, gets a scale of its own.
  static PackedMatrix transposed(const at::Tensor& weight, bool int8 = false);
  /// For x * weight.
  static PackedMatrix plain(const at::Tensor& weight);

  int columns() const { return panels_.columns; }

  /// The rows of `x` are all but its last dimension.
  void multiply(const at::Tensor& x, const kernels::products::Finish& finish) const;
  at::Tensor multiply(const at::Tensor& x) const;

 private:
  PackedMatrix(int64_t words, int64_t columns) : buffer_(words, columns) {}

  PanelBuffer buffer_;
  kernels::products::Panels panels_;
  at::Tensor scales_, offsets_;  ///< For int8.
};

/// result = left^T * right.
void multiply_transposed(const at::Tensor& left, const at::Tensor& right, const at::Tensor& result);

}  // namespace consilium::trainer
