// Compiled once for each vector width, with the instruction set that it needs.

#include <type_traits>

#include "trainer/kernels/kernel.h"

namespace consilium::trainer::kernels {
namespace {

constexpr int width = CONSILIUM_VECTOR_WIDTH;

template <int N>
using Lanes = std::integral_constant<int, N>;

template <class Body>
CONSILIUM_KERNEL void each_pack(int columns, Body&& body) {
  int column = 0;
  for (; column + width <= columns; column += width) body(column, Lanes<width>());
  for (; column + 4 <= columns; column += 4) body(column, Lanes<4>());
  for (; column < columns; ++column) body(column, Lanes<1>());
}

// NOLINTBEGIN(performance-unnecessary-value-param): the compiler then knows that no store changes the kernel.
template <class T, class Kernel>
__attribute__((flatten, noinline)) void map_typed(const Kernel kernel, int columns, int begin, int end) {
  for (int row = begin; row < end; ++row) {
    each_pack(columns, [&](int column, auto lanes) { kernel.template at<T, lanes()>(row, column); });
  }
}

template <class T, class Kernel>
__attribute__((flatten, noinline)) void sum_typed(const Kernel kernel, int columns, int begin, int end,
                                                  float* sums) {
  constexpr int rows_in_registers = 4;
  for (int block = begin; block < end; block += rows_in_registers) {
    each_pack(columns, [&](int column, auto lanes) {
      using P = Pack<lanes()>;
      P first = 0.F, second = 0.F;
      for (int row = block; row < lesser(block + rows_in_registers, end); ++row) {
        kernel.template add<T, lanes()>(row, column, first, second);
      }
      (first + P::load(sums + column)).store(sums + column);
      (second + P::load(sums + columns + column)).store(sums + columns + column);
    });
  }
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

template <>
void map_rows<width>(const Map& kernel, const Grid& grid, int begin, int end) {
  std::visit(
      [&](const auto& chosen) {
        grid.half ? map_typed<BFloat16>(chosen, grid.columns, begin, end)
                  : map_typed<float>(chosen, grid.columns, begin, end);
      },
      kernel);
}

template <>
void sum_rows<width>(const Reduction& kernel, const Grid& grid, int begin, int end, float* sums) {
  std::visit(
      [&](const auto& chosen) {
        grid.half ? sum_typed<BFloat16>(chosen, grid.columns, begin, end, sums)
                  : sum_typed<float>(chosen, grid.columns, begin, end, sums);
      },
      kernel);
}

}  // namespace consilium::trainer::kernels
