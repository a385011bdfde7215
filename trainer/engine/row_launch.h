#pragma once

#include "trainer/engine/launch.h"
#include "trainer/kernels/row_kernel.h"

namespace consilium::trainer {

/// Runs a kernel's `rows` on the CPU's threads. `like` has its type, and about as many values as it handles.
void run_rows(const kernels::RowKernel& kernel, const at::Tensor& like, int64_t rows,
              int width = widest_vectors());

}  // namespace consilium::trainer
