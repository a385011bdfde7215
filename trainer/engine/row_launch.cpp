#include "trainer/engine/row_launch.h"

#include <ATen/Parallel.h>

namespace consilium::trainer {

void run_rows(const kernels::RowKernel& kernel, const at::Tensor& like, int64_t rows, int width) {
  const bool half = like.scalar_type() == at::kBFloat16;
  TORCH_CHECK(!half || width == kernels::widest_pack, "this processor does not compute in bfloat16");
  auto* code = kernels::run_rows<4>;
#ifdef __x86_64__
  if (width > 4) code = width == 8 ? kernels::run_rows<8> : kernels::run_rows<16>;
#endif
  at::parallel_for(0, rows, 1 + values_per_thread * rows / like.numel(),
                   [&](int64_t begin, int64_t end) { code(kernel, half, begin, end); });
}

}  // namespace consilium::trainer
