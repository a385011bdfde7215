#pragma once

#include <variant>

#include "trainer/kernels/depthwise.h"
#include "trainer/kernels/whole_rows.h"

namespace consilium::trainer::kernels {

/// Kernels with `at<T, N>(row)`, which goes through the columns itself. They are for CPUs: on a GPU the
/// libraries have kernels for these layers.
using RowKernel = std::variant<Depthwise, DepthwiseInputGradient, DepthwiseWeightGradient, Gate, LayerNorm,
                               LayerNormGradient>;

/// As map_rows(). `half` says that T is bfloat16.
template <int Width>
void run_rows(const RowKernel& kernel, bool half, int begin, int end);

}  // namespace consilium::trainer::kernels
