#include "trainer/engine/grad_cam.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/one_hot.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "base/error.h"
#include "trainer/engine/executor.h"
#include "trainer/engine/inference.h"

namespace consilium::trainer {

at::Tensor grad_cam(const network::Graph& graph, const Weights& weights, const Device& device, int node,
                    const at::Tensor& images, const std::vector<int>& classes) {
  const network::Cut parts = network::cut(graph, node + 1);
  const size_t place =
      std::ranges::find(parts.frozen_prefix.outputs, node) - parts.frozen_prefix.outputs.begin();
  if (place == parts.frozen_prefix.outputs.size())
    throw InputError("the layer " + graph.nodes[node].name + " does not lead to the classifier");
  const auto maps = Inference(parts.frozen_prefix, weights, device)({images.to(device.place)});

  Executor rest(parts.back, weights, device, {.images = images.size(0)});
  const at::Tensor logits = rest.forward(maps);
  const at::Tensor chosen =
      at::one_hot(at::tensor(classes).to(at::kLong), logits.size(3)).to(logits.options());
  const at::Tensor importance =
      rest.backward(chosen.view(logits.sizes()))[place].to(at::kFloat).mean({1, 2}, /*keepdim=*/true);
  return (importance * maps[place].to(at::kFloat)).sum(3).relu().cpu();
}

}  // namespace consilium::trainer
