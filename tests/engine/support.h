#pragma once

#include <string>
#include <vector>

#include "trainer/engine/learner.h"

namespace consilium::trainer {

/// Every operator that has a kernel, and every fusion, on odd sizes and with `channels` in most layers.
network::Graph every_layer(int channels, int height, int width);

/// x * sigmoid(convolution(y)) for a 1 x 1 map y, as in squeeze-and-excitation. It is not in the table, and
/// has all that an ATen form may: several inputs and calls, and parameters in the precision of the maps.
extern const network::Operator gate;

/// The operators that run through ATen, and `gate`, between fused stages.
network::Graph aten_layers(int channels, int height, int width);

/// A block of an EfficientNet, of a ConvNeXt and of a transformer.
network::Graph modern_blocks(int channels, int height, int width);

/// A backbone with a hidden layer, dropout and three classes.
network::Graph classifier_on(const std::string& backbone, int side);

/// Random weights on the CPU in which no bias, mean or scale has a neutral value.
Weights lively_weights(const network::Graph& graph);

/// Seeded grey images for the graph, on the CPU.
at::Tensor images_for(const network::Graph& graph, int count, int seed);

/// The norm of the difference over that of `expected`.
double relative_error(const at::Tensor& actual, const at::Tensor& expected);

/// Step number `step` of a seeded series, on a batch of `count`.
void take_step(Learner& learner, int count, double lr, int step);

}  // namespace consilium::trainer
