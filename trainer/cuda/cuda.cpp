#include "trainer/cuda/cuda.h"

#include <ATen/cuda/CUDAGraph.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>

#include <format>

#include "base/error.h"
#include "trainer/cuda/kernels.h"

namespace consilium::trainer::cuda {

int visible_cards() {
  // LibTorch's own count turns every error into a warning and no card.
  int cards = 0, driver = 0;
  const cudaError_t error = cudaGetDeviceCount(&cards);
  if (error == cudaSuccess) return cards;
  (void)cudaGetLastError();
  (void)cudaDriverGetVersion(&driver);
  const bool no_driver =
      error == cudaErrorStubLibrary || (error == cudaErrorInsufficientDriver && driver == 0);
  if (error == cudaErrorNoDevice || no_driver) return 0;
  throw InputError(std::format(
      "the GPU driver failed: {}. It supports CUDA {}.{}, and this build needs {}. Check nvidia-smi, or use "
      "--device cpu",
      cudaGetErrorString(error), driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
}

Card use_card(int index) {
  c10::cuda::set_device(index, /*force=*/true);
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
  size_t free = 0, total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return {properties.name, properties.major >= 8, static_cast<int64_t>(free)};
}

void map(const kernels::Map& kernel, const kernels::Grid& grid) {
  launch_map(kernel, grid, c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

void sum(const kernels::Reduction& kernel, const kernels::Grid& grid, const kernels::Exchange& exchange,
         const at::Tensor& counters) {
  const at::Tensor partial =
      at::empty({slabs_for(grid), 2, grid.columns}, counters.options().dtype(at::kFloat));
  launch_sum(kernel, grid, exchange, partial.data_ptr<float>(), counters.data_ptr<unsigned>(),
             c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

at::Tensor reduction_counters() { return at::zeros({reduction_blocks}, at::kUInt32).to(at::kCUDA); }

std::function<void()> capture(const std::function<void()>& work) {
  // A graph allocates from a pool of its own, and nothing is freed during a capture. The activations of the
  // eager step before it would otherwise be held twice.
  release_memory();
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  try {
    work();
  } catch (...) {
    // A stream left in capture could not be used again, as it must be after running out of memory.
    graph->capture_end();
    throw;
  }
  graph->capture_end();
  return [graph] { graph->replay(); };
}

void release_memory() { c10::cuda::CUDACachingAllocator::emptyCache(); }

}  // namespace consilium::trainer::cuda
