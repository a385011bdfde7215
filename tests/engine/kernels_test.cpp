#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/grid_sampler.h>
#include <ATen/ops/ones.h>
#include <gtest/gtest.h>

#include "study/plan/processor.h"
#include "tests/engine/support.h"
#include "trainer/engine/augment.h"

namespace consilium::trainer {
namespace {

at::Tensor matrix(int rows, int columns, int seed) {
  return (images_for({{{.shape = {rows, columns}}}}, 1, seed).view({rows, columns}) - 0.1) * 9;
}

TEST(Kernels, EveryVectorWidthGivesTheSameResults) {
  constexpr int rows = 601, columns = 45;
  for (int width = 4; width <= widest_vectors(); width *= 2) {
    for (const at::ScalarType type :
         {at::kFloat, width < 16 || study::processor_has_bf16() ? at::kBFloat16 : at::kFloat}) {
      const at::Tensor x = matrix(rows, columns, 1).to(type), y = at::empty(x.sizes(), type),
                       terms = matrix(2, columns, 2);
      const kernels::Grid grid{rows, columns, type == at::kBFloat16};
      KernelLaunch on(x);
      map_on_cpu(width,
                 kernels::Affine{on(x), on(y), on(x), floats_of(terms[0]), floats_of(terms[1]), 0.5, true},
                 grid);
      const at::Tensor exact = x.to(at::kFloat);
      EXPECT_LT(relative_error(y, ((exact * terms[0] + terms[1]) * 0.5 + exact).relu().to(type)), 1e-4)
          << width;

      const at::Tensor sums = at::empty({columns});
      sum_on_cpu(
          width,
          kernels::AffineSums{.incoming = {on(x), {}, on(y)}, .bias_gradient = floats_of(sums), .gain = 1},
          grid, {});
      EXPECT_LT(relative_error(sums, (exact * (y > 0)).sum(0)), 1e-6) << width;
    }
  }
}

TEST(Kernels, RoundToBFloat16AsLibTorchDoes) {
  const at::Tensor x = matrix(300, 77, 3);
  const at::Tensor rounded = at::empty(x.sizes(), at::kBFloat16);
  KernelLaunch on(x);
  map_on_cpu(study::processor_has_bf16() ? 16 : 4, kernels::Convert{on(x), on(rounded), false, true},
             {300, 77});
  EXPECT_TRUE(rounded.equal(x.to(at::kBFloat16)));
}

TEST(Kernels, DropoutDependsOnTheRowOfTheWholeBatch) {
  const at::Tensor x = at::ones({8, 1000}), whole = at::empty({8, 1000}), share = at::empty({3, 1000});
  const kernels::Step alone{.key = 5}, second{.first_image = 5, .key = 5};
  KernelLaunch on(whole), on_share(share);
  on.map(kernels::Dropout{on(x), on(whole), &alone, 1, 0.25});
  on_share.map(kernels::Dropout{on(x), on(share), &second, 1, 0.25});
  EXPECT_TRUE(share.equal(whole.slice(0, 5)));
  EXPECT_FALSE(whole[0].equal(whole[1]));
  EXPECT_NEAR((whole == 0).sum().item<double>() / 8000, 0.25, 0.02);
  EXPECT_NEAR(whole.mean().item<double>(), 1, 0.03);
}

TEST(Kernels, AugmentationMatchesGridSample) {
  constexpr int height = 23, width = 37;
  const at::Tensor pixels = (matrix(height, width, 4).abs() * 28).to(at::kByte).unsqueeze(0),
                   grey = at::empty({1, height, width, 1});
  for (uint64_t change = 0; change < 12; ++change) {
    const study::Augment augment{40, 0.2, 0.2, 10, 0.1, 0.1, true, true, change % 2 ? "nearest" : "black"};
    const study::Distortion drawn = study::distortion(augment, change, height, width);
    const auto& map = drawn.map;
    const at::Tensor grid = at::empty({1, height, width, 2});
    auto points = grid.accessor<float, 4>()[0];
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        points[y][x][0] = 2 * (map[0] * x + map[1] * y + map[2]) / (width - 1) - 1;
        points[y][x][1] = 2 * (map[3] * x + map[4] * y + map[5]) / (height - 1) - 1;
      }
    }
    render(pixels, std::array{study::Example{0, change}}, augment, grey);
    const at::Tensor expected =
        at::grid_sampler(pixels.unsqueeze(0) / 255.0, grid, 0, change % 2, true) + drawn.brightness;
    EXPECT_LT(relative_error(grey.flatten(), expected.clamp(0, 1).flatten()), 1e-4) << change;
  }
}

}  // namespace
}  // namespace consilium::trainer
