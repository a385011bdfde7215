#pragma once

#include <vector>

#include "trainer/engine/device.h"
#include "trainer/engine/stages.h"
#include "trainer/kernels/windows.h"

/// Layers without parameters that have kernels here, on tensors of [images, height, width, channels].
namespace consilium::trainer {

kernels::Sliding sliding(const network::Shape& in, const network::Shape& out, const network::Kernel& kernel);

at::Tensor new_map(int64_t images, const network::Shape& shape, const at::TensorOptions& options);

/// The grey images as a Colour node takes them: standardised if it says so.
at::Tensor grey_for(const network::Node& colour, const at::Tensor& grey);

/// What a plain layer needs in training only.
struct PlainTraining {
  const kernels::Step* step = nullptr;  ///< Null switches dropout off.
  at::Tensor winners;                   ///< A max pool's choices, from one pass to the other.
};

/// `values` has a place for each node. An operator without a kernel is a std::logic_error.
at::Tensor plain_forward(const network::Graph& graph, const Stage& stage,
                         const std::vector<at::Tensor>& values, at::ScalarType type,
                         PlainTraining* training = nullptr);

/// A gradient for each of the stage's inputs.
std::vector<at::Tensor> plain_backward(const network::Graph& graph, const Stage& stage,
                                       const at::Tensor& gradient, const PlainTraining& training);

}  // namespace consilium::trainer
