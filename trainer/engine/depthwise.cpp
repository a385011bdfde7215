#include "trainer/engine/depthwise.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "trainer/engine/plain_layers.h"
#include "trainer/engine/row_launch.h"

namespace consilium::trainer::depthwise {
namespace {

kernels::DepthwiseShape shape_of(const Layer& layer) {
  return {sliding(layer.in, layer.out, layer.kernel), layer.in.channels};
}

}  // namespace

bool fits(const Layer& layer, int groups) {
  const network::Kernel& kernel = layer.kernel;
  return groups == layer.in.channels && groups == layer.out.channels && groups >= kernels::widest_pack &&
         kernel.height == kernel.width && (kernel.width == 3 || kernel.width == 5 || kernel.width == 7) &&
         kernel.stride <= 2 && kernel.top >= 0 && kernel.left >= 0;
}

at::Tensor transform(const at::Tensor& weight) {
  const at::Tensor by_tap = weight.flatten(1).t();
  return at::empty(by_tap.sizes(), at::kFloat).copy_(by_tap);
}

at::Tensor forward(const Layer& layer, const at::Tensor& x, const at::Tensor& transformed,
                   const at::Tensor& bias, bool silu) {
  at::Tensor y = new_map(x.size(0), layer.out, x.options());
  KernelLaunch on(y);
  run_rows(kernels::Depthwise{on(x), on(y), floats_of(transformed), shape_of(layer), floats_of(bias), silu},
           y, x.size(0) * layer.out.height);
  return y;
}

at::Tensor input_gradient(const Layer& layer, const at::Tensor& gradient, const at::Tensor& transformed) {
  at::Tensor result = new_map(gradient.size(0), layer.in, gradient.options());
  KernelLaunch on(result);
  run_rows(kernels::DepthwiseInputGradient{on(gradient), on(result), floats_of(transformed), shape_of(layer)},
           result, gradient.size(0) * layer.in.height);
  return result;
}

void weight_gradient(const Layer& layer, const at::Tensor& x, const at::Tensor& gradient,
                     const at::Tensor& result) {
  // A slab's lines of one pack stay in the cache, and outweigh the sums that it writes.
  constexpr int slab_pixels = 224;
  const int lines = x.size(0) * layer.out.height, slab_lines = std::max(1, slab_pixels / layer.out.width),
            slabs = (lines + slab_lines - 1) / slab_lines;
  const at::Tensor partial =
      at::empty({slabs, layer.kernel.height * layer.kernel.width, layer.in.channels}, at::kFloat);
  KernelLaunch on(x);
  run_rows(kernels::DepthwiseWeightGradient{on(x), on(gradient), floats_of(partial), shape_of(layer), lines,
                                            slab_lines},
           x, slabs);
  result.flatten(1).copy_(partial.sum(0).t());
}

}  // namespace consilium::trainer::depthwise
