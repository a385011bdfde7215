#pragma once

#include "network/graph.h"
#include "trainer/engine/device.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// Grad-CAM at `node` of a graph from grey images to logits, for one class an image.
/// `images` is float32 [images, height, width, 1]. Returns float32 [images, height, width] on the CPU,
/// at the node's size, not scaled.
at::Tensor grad_cam(const network::Graph& graph, const Weights& weights, const Device& device, int node,
                    const at::Tensor& images, const std::vector<int>& classes);

}  // namespace consilium::trainer
