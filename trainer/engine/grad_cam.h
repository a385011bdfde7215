#pragma once

#include "network/graph.h"
#include "trainer/engine/device.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// Grad-CAM at `node` of a whole network, for one class an image.
/// `inputs` are the graph's, in float32. Returns float32 [images, height, width] on the CPU,
/// at the node's size or, for a transformer's tokens, that of their grid of patches. It is not scaled.
at::Tensor grad_cam(const network::Graph& graph, const Weights& weights, const Device& device, int node,
                    const std::vector<at::Tensor>& inputs, const std::vector<int>& classes);

/// Where Grad-CAM looks unless a layer is named: at each backbone's last map, or at their fusion. Where only
/// a class token goes on, that is what the last attention reads, since no later patch has a gradient.
std::vector<int> last_maps(const network::Graph& graph);

}  // namespace consilium::trainer
