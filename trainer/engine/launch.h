#pragma once

#include <ATen/core/Tensor.h>

#include "trainer/kernels/kernel.h"

namespace consilium::trainer {

/// One call of a kernel, on the device that its tensors are on.
///
///     KernelLaunch on(y);
///     on.map(kernels::Affine{.x = on(x), .y = on(y), .relu = true});
class KernelLaunch {
 public:
  /// The grid has `like`'s type. Its last dimension gives the columns and the others give the rows.
  explicit KernelLaunch(const at::Tensor& like);
  KernelLaunch(const at::Tensor& like, int64_t rows, int64_t columns);

  /// A tensor as a matrix: contiguous, or a slice of the last dimension of one that is. May be undefined.
  kernels::Matrix operator()(const at::Tensor& tensor);

  void map(const kernels::Map& kernel) const;
  /// `counters` is reduction_counters().
  void sum(const kernels::Reduction& kernel, const at::Tensor& counters,
           const kernels::Exchange& exchange = {}) const;

 private:
  kernels::Grid grid_;
  bool gpu_;
};

/// Scratch for KernelLaunch::sum(). Work that may run at the same time needs its own.
at::Tensor reduction_counters(at::Device place);

/// Null for an undefined tensor.
inline float* floats_of(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

/// Copies between tensors of one shape, in float32 or bfloat16, multiplying each row by `row_scale` if given.
void convert(const at::Tensor& from, const at::Tensor& to, const at::Tensor& row_scale = {});

/// Contiguous and of that type: the tensor itself if it already is.
at::Tensor dense(const at::Tensor& tensor, at::ScalarType type);

/// Less work is not worth waking a thread for.
inline constexpr int values_per_thread = 1 << 14;

/// The fastest vector width of this processor. Tests may run the narrower ones.
int widest_vectors();
void map_on_cpu(int width, const kernels::Map& kernel, const kernels::Grid& grid);
void sum_on_cpu(int width, const kernels::Reduction& kernel, const kernels::Grid& grid,
                const kernels::Exchange& exchange);

}  // namespace consilium::trainer
