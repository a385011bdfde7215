#include "trainer/engine/launch.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <climits>

#include "trainer/cuda/cuda.h"

namespace consilium::trainer {
namespace {

using namespace kernels;

struct CpuCode {
  decltype(&map_rows<4>) map;
  decltype(&sum_rows<4>) sum;
};

CpuCode code_for([[maybe_unused]] int width) {
#ifdef __x86_64__
  if (width == 16) return {map_rows<16>, sum_rows<16>};
  if (width == 8) return {map_rows<8>, sum_rows<8>};
#endif
  return {map_rows<4>, sum_rows<4>};
}

}  // namespace

int widest_vectors() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return 16;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
  return 4;
}

void map_on_cpu(int width, const Map& kernel, const Grid& grid) {
  at::parallel_for(0, grid.rows, 1 + values_per_thread / grid.columns,
                   [&](int64_t begin, int64_t end) { code_for(width).map(kernel, grid, begin, end); });
}

void sum_on_cpu(int width, const Reduction& kernel, const Grid& grid, const Exchange& exchange) {
  // Slabs of a fixed height make the sums the same for any number of threads, and keep them accurate.
  constexpr int slab_rows = 256;
  const int slabs = (grid.rows + slab_rows - 1) / slab_rows;
  const size_t size = 2 * size_t{1} * grid.columns;
  std::vector<float> partial(slabs * size);
  at::parallel_for(0, slabs, 1, [&](int64_t begin, int64_t end) {
    for (int slab = begin; slab < end; ++slab) {
      code_for(width).sum(kernel, grid, slab * slab_rows, std::min((slab + 1) * slab_rows, grid.rows),
                          &partial[slab * size]);
    }
  });
  std::vector<double> sums(size);
  for (int slab = 0; slab < slabs; ++slab) {
    for (size_t i = 0; i < size; ++i) sums[i] += partial[slab * size + i];
  }
  std::visit(
      [&](const auto& chosen) {
        for (int c = 0; c < grid.columns; ++c)
          exchange.finish(chosen, c, grid.columns, sums[c], sums[grid.columns + c]);
      },
      kernel);
}

KernelLaunch::KernelLaunch(const at::Tensor& like)
    : KernelLaunch(like, like.numel() / like.size(-1), like.size(-1)) {}

KernelLaunch::KernelLaunch(const at::Tensor& like, int64_t rows, int64_t columns)
    : grid_{static_cast<int>(rows), static_cast<int>(columns), like.scalar_type() == at::kBFloat16},
      gpu_(like.is_cuda()) {
  TORCH_CHECK(rows < INT_MAX && columns < INT_MAX,
              "a batch has too many pixels; lower the batch or the image size");
}

Matrix KernelLaunch::operator()(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  // A dimension of size 1 may have any stride, so the first longer one tells how far apart the rows are.
  int64_t stride = tensor.size(-1);
  for (int64_t dimension = tensor.dim() - 2; dimension >= 0; --dimension) {
    if (tensor.size(dimension) == 1) continue;
    stride = tensor.stride(dimension);
    break;
  }
  grid_.aligned &= stride % 8 == 0 && reinterpret_cast<uintptr_t>(tensor.data_ptr()) % 16 == 0;
  return {tensor.data_ptr(), stride};
}

void KernelLaunch::map(const Map& kernel) const {
  if (grid_.rows == 0) return;
  if constexpr (cuda::built) {
    if (gpu_) return cuda::map(kernel, grid_);
  }
  map_on_cpu(widest_vectors(), kernel, grid_);
}

void KernelLaunch::sum(const Reduction& kernel, const at::Tensor& counters, const Exchange& exchange) const {
  Grid grid = grid_;
  if (exchange.from) grid.rows = 0;
  if constexpr (cuda::built) {
    if (gpu_) return cuda::sum(kernel, grid, exchange, counters);
  }
  sum_on_cpu(widest_vectors(), kernel, grid, exchange);
}

at::Tensor reduction_counters(at::Device place) {
  if constexpr (cuda::built) {
    if (place.is_cuda()) return cuda::reduction_counters();
  }
  return {};
}

void convert(const at::Tensor& from, const at::Tensor& to, const at::Tensor& row_scale) {
  KernelLaunch on(to);
  on.map(Convert{on(from), on(to), from.scalar_type() == at::kBFloat16, to.scalar_type() == at::kBFloat16,
                 floats_of(row_scale)});
}

at::Tensor dense(const at::Tensor& tensor, at::ScalarType type) {
  if (tensor.is_contiguous() && tensor.scalar_type() == type) return tensor;
  const at::Tensor copy = at::empty(tensor.sizes(), tensor.options().dtype(type));
  convert(tensor, copy);
  return copy;
}

}  // namespace consilium::trainer
