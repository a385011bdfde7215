#pragma once

#include "trainer/kernels/kernel.h"

struct CUstream_st;

/// The launches, apart from LibTorch so that nvcc compiles none of its headers. The caller checks for errors.
namespace consilium::trainer::cuda {

/// The most blocks that a reduction spreads its rows over.
inline constexpr int reduction_blocks = 528;

void launch_map(const kernels::Map& kernel, const kernels::Grid& grid, CUstream_st* stream);

int slabs_for(const kernels::Grid& grid);
/// `partial` holds [slabs_for(grid), 2, columns]. `arrivals` holds reduction_blocks zeros, and again
/// afterwards.
void launch_sum(const kernels::Reduction& kernel, const kernels::Grid& grid,
                const kernels::Exchange& exchange, float* partial, unsigned* arrivals, CUstream_st* stream);

}  // namespace consilium::trainer::cuda
