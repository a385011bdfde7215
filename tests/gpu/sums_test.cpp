#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/rand.h>
#include <gtest/gtest.h>

#include "tests/engine/support.h"
#include "trainer/engine/launch.h"

// The reduction by itself, with no kernel of a library beside it, so that a sanitizer's finding here is ours.
namespace consilium::trainer {
namespace {

/// Each column's sum and sum of squares, twice over, since the first launch must leave its counters at zero.
at::Tensor sums_of(const at::Tensor& values, at::Device place) {
  const int rows = values.size(0), columns = values.size(1);
  kernels::Step own{.images = rows, .all_images = rows};
  const at::Tensor step = at::from_blob(&own, {sizeof own}, at::kByte).to(place), x = values.to(place);
  const at::Tensor centre = values.new_zeros({columns}, at::kFloat).to(place);
  const at::Tensor sums = values.new_zeros({2, 2, columns}, at::kFloat).to(place);
  const at::Tensor counters = reduction_counters(place);
  KernelLaunch on(x);
  const kernels::BatchMoments kernel{.x = on(x),
                                     .norm = {.running_mean = floats_of(centre)},
                                     .step = static_cast<const kernels::Step*>(step.data_ptr()),
                                     .pixels = 1};
  for (const int turn : {0, 1}) on.sum(kernel, counters, {.to = floats_of(sums[turn])});
  return sums.cpu();
}

TEST(Sums, MatchTheCpuWithAnyNumberOfTilesAndSlabs) {
  const at::Device gpu = open_device("cuda", "fp32", 1).place;
  auto generator = at::detail::createCPUGenerator(1);
  for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
    for (const auto& [rows, columns] : {std::pair{1, 1}, {33, 5}, {700, 21}, {1000, 72}, {9000, 8}}) {
      const at::Tensor values = at::rand({rows, columns}, generator).to(type);
      EXPECT_LT(relative_error(sums_of(values, gpu), sums_of(values, at::kCPU)), 1e-5) << rows << " " << type;
    }
  }
}

}  // namespace
}  // namespace consilium::trainer
