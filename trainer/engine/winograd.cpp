#include "trainer/engine/winograd.h"

#include <ATen/Parallel.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "trainer/engine/launch.h"

namespace consilium::trainer::winograd {
namespace {

using kernels::Planes;

int64_t tiles_of(int64_t height, int64_t width) { return (height + 1) / 2 * ((width + 1) / 2); }

/// A map's tiles in runs of equal length.
struct Runs {
  /// `least` tiles are enough to make up for fetching or rearranging the weights.
  Runs(const at::Tensor& map, int64_t other_channels, int64_t least = 512, int64_t values = 1 << 17)
      : tiling{static_cast<int>(map.size(0)), static_cast<int>(map.size(1)), static_cast<int>(map.size(2)),
               0} {
    const int64_t tiles = map.size(0) * tiles_of(map.size(1), map.size(2)),
                  channels = map.size(3) + other_channels;
    const int64_t most = std::max(least, at::get_num_threads() * values / channels);
    count = (tiles + most - 1) / most;
    // Odd, so that the 16 planes do not fall into the same sets of the cache.
    length = (tiles + count - 1) / count | 1;
  }

  kernels::Tiling operator[](int run) const {
    return {tiling.images, tiling.height, tiling.width, run * length};
  }

  kernels::Tiling tiling;
  int count, length;
};

at::Tensor new_planes(int64_t rows, int64_t columns, const at::Tensor& like) {
  return at::empty({16, rows, columns}, like.options());
}

KernelLaunch on_plane(const at::Tensor& planes) { return {planes, planes.size(1), planes.size(2)}; }

Planes planes_of(KernelLaunch& on, const at::Tensor& planes, bool turned = false) {
  return {on(planes), static_cast<int>(planes.size(1)), turned};
}

void transform_input(const at::Tensor& x, const kernels::Tiling& tiling, const at::Tensor& planes,
                     bool turned) {
  KernelLaunch on = on_plane(planes);
  on.map(kernels::TileInput{on(x), planes_of(on, planes, turned), tiling});
}

/// `multiply(inputs, products)` fills the 16 planes of products.
at::Tensor convolve(const at::Tensor& x, const Runs& runs, int64_t channels, const auto& multiply,
                    bool turned, const Finish& finish) {
  const at::Tensor inputs = new_planes(runs.length, x.size(3), x);
  at::Tensor products = new_planes(runs.length, channels, x);
  at::Tensor y = at::empty({x.size(0), x.size(1), x.size(2), channels}, x.options());
  for (int run = 0; run < runs.count; ++run) {
    transform_input(x, runs[run], inputs, turned);
    multiply(inputs, products);
    KernelLaunch on = on_plane(products);
    on.map(kernels::TileOutput{planes_of(on, products, turned), on(y), on(finish.residual), runs[run],
                               floats_of(finish.bias), finish.relu});
  }
  return y;
}

/// `filters` is [16, in, out].
at::Tensor convolve(const at::Tensor& x, const at::Tensor& filters, bool turned, const Finish& finish) {
  const auto multiply = [&](const at::Tensor& inputs, at::Tensor& products) {
    at::bmm_out(products, inputs, filters);
  };
  return convolve(x, Runs(x, filters.size(2)), filters.size(2), multiply, turned, finish);
}

}  // namespace

bool pays(const network::Kernel& kernel, const network::Shape& in, const network::Shape& out,
          int64_t images) {
  if (kernel != network::Kernel{3, 3, 1, 1, 1, 1, 1} || in.channels % 8 != 0 || out.channels % 8 != 0)
    return false;
#ifdef __x86_64__
  // AMX multiplies so fast that the transforms would cost more than they save.
  if (__builtin_cpu_supports("amx-bf16")) return false;
#endif
  const int64_t tiles = tiles_of(out.height, out.width);
  const bool wide = in.channels * out.channels >= 24 * (in.channels + out.channels);
  const bool fills_tiles = out.height * out.width >= 2.6 * tiles;
  return wide && fills_tiles && images * tiles >= 48;
}

at::Tensor transform(const at::Tensor& weight) {
  at::Tensor planes = new_planes(weight.size(0), weight.size(3), weight);
  KernelLaunch on = on_plane(planes);
  on.map(kernels::TileWeight{on(weight), planes_of(on, planes)});
  return planes;
}

at::Tensor forward(const at::Tensor& x, const at::Tensor& transformed, const Finish& finish) {
  return convolve(x, transformed.transpose(1, 2), false, finish);
}

at::Tensor forward(const at::Tensor& x, const std::vector<PackedMatrix>& planes, const Finish& finish) {
  const int channels = planes.at(0).columns();
  const auto multiply = [&](const at::Tensor& inputs, const at::Tensor& products) {
    at::parallel_for(0, 16, 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        planes[i].multiply(inputs[i], {.y = {products[i].data_ptr(), channels}});
    });
  };
  return convolve(x, Runs(x, channels, channels / 2, 1 << 14), channels, multiply, false, finish);
}

at::Tensor input_gradient(const at::Tensor& gradient, const at::Tensor& transformed) {
  return convolve(gradient, transformed, true, {});
}

void weight_gradient(const at::Tensor& x, const at::Tensor& gradient, const at::Tensor& result) {
  const Runs runs(x, gradient.size(3));
  const at::Tensor inputs = new_planes(runs.length, x.size(3), x),
                   outputs = new_planes(runs.length, gradient.size(3), x);
  const at::Tensor total = runs.count > 1 ? at::empty(result.sizes(), at::kFloat) : at::Tensor();
  at::Tensor products = new_planes(gradient.size(3), x.size(3), x);
  for (int run = 0; run < runs.count; ++run) {
    transform_input(x, runs[run], inputs, false);
    KernelLaunch on_outputs = on_plane(outputs);
    on_outputs.map(
        kernels::TileOutputGradient{on_outputs(gradient), planes_of(on_outputs, outputs), runs[run]});
    at::bmm_out(products, outputs.transpose(1, 2), inputs);
    KernelLaunch on = on_plane(products);
    on.map(kernels::TileWeightGradient{planes_of(on, products), on(total),
                                       run + 1 == runs.count ? on(result) : kernels::Matrix{}, run == 0});
  }
}

}  // namespace consilium::trainer::winograd
