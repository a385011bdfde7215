#pragma once

#include <variant>

#include "trainer/kernels/batches.h"
#include "trainer/kernels/channels.h"
#include "trainer/kernels/learning.h"
#include "trainer/kernels/tiles.h"
#include "trainer/kernels/windows.h"

namespace consilium::trainer::kernels {

/// Kernels with `at<T, N>(row, column)`, which is called once for each pack of a grid.
using Map =
    std::variant<Affine, AffineGradient, AveragePool, BeginStep, Convert, Dropout, FixedNorm, Gather,
                 GreyPatches, Loss, MaxPool, PoolGradient, RandomFill, Retouch, TileInput, TileOutput,
                 TileOutputGradient, TileWeight, TileWeightGradient, Unfold, UnfoldGradient, Update, Warp>;

/// Kernels that `add<T, N>` to two sums for each column, in a fixed order, and then `finish` the column.
using Reduction = std::variant<AffineSums, BatchMoments>;

struct Grid {
  int rows = 0, columns = 0;
  bool half = false;    ///< Whether T is bfloat16.
  bool aligned = true;  ///< Whether every row of every matrix starts on a multiple of 8 elements.
};

/// A reduction split over replicas runs twice. First its sums go `to` a buffer of [2, columns], in place of
/// the finish. Then, on no rows, it finishes `from` the exchanged buffer.
struct Exchange {
  float* to = nullptr;
  const float* from = nullptr;

  template <class Kernel>
  CONSILIUM_KERNEL void finish(const Kernel& kernel, int column, int columns, float first,
                               float second) const {
    if (to) {
      to[column] = first;
      to[columns + column] = second;
    } else {
      kernel.finish(column, from ? from[column] : first, from ? from[columns + column] : second);
    }
  }
};

/// The CPU code for vectors of `Width` floats: 4 runs anywhere, 8 needs AVX2 and 16 AVX-512.
template <int Width>
void map_rows(const Map& kernel, const Grid& grid, int begin, int end);
/// Adds to `sums`, which is [2, columns].
template <int Width>
void sum_rows(const Reduction& kernel, const Grid& grid, int begin, int end, float* sums);

}  // namespace consilium::trainer::kernels
