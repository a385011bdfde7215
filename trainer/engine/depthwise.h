#pragma once

#include <ATen/core/Tensor.h>

#include "network/graph.h"

/// A convolution with a group for each channel, on a CPU.
namespace consilium::trainer::depthwise {

struct Layer {
  network::Shape in, out;
  network::Kernel kernel;
};

/// Whether the kernels here take a convolution with this many groups.
bool fits(const Layer& layer, int groups);

/// From [channels, height, width, 1] to float32 [taps, channels].
at::Tensor transform(const at::Tensor& weight);

at::Tensor forward(const Layer& layer, const at::Tensor& x, const at::Tensor& transformed,
                   const at::Tensor& bias = {}, bool silu = false);
at::Tensor input_gradient(const Layer& layer, const at::Tensor& gradient, const at::Tensor& transformed);
/// Writes `result`, which is [channels, height, width, 1].
void weight_gradient(const Layer& layer, const at::Tensor& x, const at::Tensor& gradient,
                     const at::Tensor& result);

}  // namespace consilium::trainer::depthwise
