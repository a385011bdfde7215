#include <cuda_runtime.h>

#include <algorithm>

#include "trainer/cuda/kernels.h"

namespace consilium::trainer::cuda {
namespace {

using namespace kernels;

constexpr int block_threads = 256;
// A reduction's block covers a tile of this many packs, on block_threads / tile_packs rows at once.
constexpr int tile_packs = 8, tile_rows = block_threads / tile_packs;

int ceiling(int64_t a, int64_t b) { return static_cast<int>((a + b - 1) / b); }

template <class T, int N, class Kernel>
__global__ void __launch_bounds__(block_threads)
    map_packs(const __grid_constant__ Kernel kernel, int rows, int packs) {
  const int pack = blockIdx.y * blockDim.x + threadIdx.x, row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row < rows && pack < packs) kernel.template at<T, N>(row, pack * N);
}

/// Adds up the packs of a block's rows. Thread t below tile_packs * N gets the sums of the tile's column t.
template <int N>
__device__ float2 sum_block(const Pack<N>& first, const Pack<N>& second) {
  __shared__ __align__(16) float shared[2][tile_rows][tile_packs * N];
  __syncthreads();
  first.store(&shared[0][threadIdx.y][threadIdx.x * N]);
  second.store(&shared[1][threadIdx.y][threadIdx.x * N]);
  __syncthreads();
  float2 sums{};
  if (const int thread = threadIdx.y * tile_packs + threadIdx.x; thread < tile_packs * N) {
    for (int row = 0; row < tile_rows; ++row) {
      sums.x += shared[0][row][thread];
      sums.y += shared[1][row][thread];
    }
  }
  return sums;
}

/// Each block sums a slab of rows. The last block of a tile to end adds the slabs, always in the same order.
template <class T, int N, class Kernel>
__global__ void __launch_bounds__(block_threads)
    sum_packs(const __grid_constant__ Kernel kernel, Grid grid, Exchange exchange, float* partial,
              unsigned* arrivals) {
  const int column = (blockIdx.x * tile_packs + threadIdx.x) * N,
            thread = threadIdx.y * tile_packs + threadIdx.x;
  const int own_column = blockIdx.x * tile_packs * N + thread;
  const bool owns_column = thread < tile_packs * N && own_column < grid.columns;
  Pack<N> first = 0.F, second = 0.F;
  if (column < grid.columns) {
#pragma unroll 4
    for (int row = blockIdx.y * tile_rows + threadIdx.y; row < grid.rows; row += gridDim.y * tile_rows) {
      kernel.template add<T, N>(row, column, first, second);
    }
  }
  float2 sums = sum_block(first, second);
  if (gridDim.y > 1) {
    if (owns_column) {
      partial[2 * blockIdx.y * grid.columns + own_column] = sums.x;
      partial[(2 * blockIdx.y + 1) * grid.columns + own_column] = sums.y;
    }
    __threadfence();
    __syncthreads();
    // atomicInc wraps to 0, which leaves the counter ready for the next launch.
    if (!__syncthreads_or(thread == 0 && atomicInc(arrivals + blockIdx.x, gridDim.y - 1) == gridDim.y - 1))
      return;
    __threadfence();
    first = second = 0.F;
#pragma unroll 4
    for (int slab = threadIdx.y; slab < gridDim.y && column < grid.columns; slab += tile_rows) {
      first = first + Pack<N>::load(partial + 2 * slab * grid.columns + column);
      second = second + Pack<N>::load(partial + (2 * slab + 1) * grid.columns + column);
    }
    sums = sum_block(first, second);
  }
  if (owns_column) exchange.finish(kernel, own_column, grid.columns, sums.x, sums.y);
}

int pack_size(const Grid& grid) { return grid.aligned && grid.columns % 8 == 0 ? 8 : 1; }

/// Calls `launch.operator()<T, N>()` with the grid's storage type and pack size.
template <class KernelLaunch>
void with_types(const Grid& grid, KernelLaunch launch) {
  if (pack_size(grid) == 8) {
    grid.half ? launch.template operator()<BFloat16, 8>() : launch.template operator()<float, 8>();
  } else {
    grid.half ? launch.template operator()<BFloat16, 1>() : launch.template operator()<float, 1>();
  }
}

}  // namespace

int slabs_for(const Grid& grid) {
  const int tiles = ceiling(grid.columns, tile_packs * pack_size(grid));
  return std::max(1, std::min(reduction_blocks / tiles, grid.rows / (8 * tile_rows)));
}

void launch_map(const Map& kernel, const Grid& grid, CUstream_st* stream) {
  const int packs = grid.columns / pack_size(grid);
  const int across = ceiling(packs, ceiling(packs, block_threads));
  const dim3 block(across, block_threads / across),
      blocks(ceiling(grid.rows, block.y), ceiling(packs, block.x));
  std::visit(
      [&](const auto& chosen) {
        with_types(grid, [&]<class T, int N>() {
          map_packs<T, N><<<blocks, block, 0, stream>>>(chosen, grid.rows, packs);
        });
      },
      kernel);
}

void launch_sum(const Reduction& kernel, const Grid& grid, const Exchange& exchange, float* partial,
                unsigned* arrivals, CUstream_st* stream) {
  const dim3 block(tile_packs, tile_rows),
      blocks(ceiling(grid.columns, tile_packs * pack_size(grid)), slabs_for(grid));
  std::visit(
      [&](const auto& chosen) {
        with_types(grid, [&]<class T, int N>() {
          sum_packs<T, N><<<blocks, block, 0, stream>>>(chosen, grid, exchange, partial, arrivals);
        });
      },
      kernel);
}

}  // namespace consilium::trainer::cuda
