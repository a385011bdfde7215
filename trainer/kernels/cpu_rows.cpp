// Compiled once for each vector width, with the instruction set that it needs.

#include "trainer/kernels/row_kernel.h"

namespace consilium::trainer::kernels {
namespace {

constexpr int width = CONSILIUM_VECTOR_WIDTH;

// NOLINTBEGIN(performance-unnecessary-value-param): the compiler then knows that no store changes the kernel.
template <class T, class Kernel>
__attribute__((flatten, noinline)) void run_typed(const Kernel kernel, int begin, int end) {
  for (int row = begin; row < end; ++row) kernel.template at<T, width>(row);
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

template <>
void run_rows<width>(const RowKernel& kernel, [[maybe_unused]] bool half, int begin, int end) {
  std::visit(
      [&](const auto& chosen) {
        // Only processors with the widest vectors compute in bfloat16.
        if constexpr (width == widest_pack) {
          if (half) return run_typed<BFloat16>(chosen, begin, end);
        }
        run_typed<float>(chosen, begin, end);
      },
      kernel);
}

}  // namespace consilium::trainer::kernels
