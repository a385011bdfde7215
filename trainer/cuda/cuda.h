#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>

#include "trainer/kernels/kernel.h"

/// All that needs CUDA's headers. Defined only if `built`, so call it under `if constexpr (cuda::built)`.
/// Everything runs on the current device and stream.
namespace consilium::trainer::cuda {

inline constexpr bool built = CONSILIUM_CUDA;

struct Card {
  std::string name;
  bool bf16 = false;
  int64_t free_bytes = 0;
};

/// 0 on a machine without a driver or a card. A driver that fails, or is too old, is an InputError.
int visible_cards();
Card use_card(int index);

void map(const kernels::Map& kernel, const kernels::Grid& grid);
void sum(const kernels::Reduction& kernel, const kernels::Grid& grid, const kernels::Exchange& exchange,
         const at::Tensor& counters);
/// Zeros that sum() keeps so. Each stream needs its own.
at::Tensor reduction_counters();

/// Records what `work` launches, without running it, and returns the function that replays it.
std::function<void()> capture(const std::function<void()>& work);

/// Gives back the memory that the allocator keeps, and that of graphs which are gone.
void release_memory();

}  // namespace consilium::trainer::cuda
