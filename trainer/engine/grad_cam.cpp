#include "trainer/engine/grad_cam.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/one_hot.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "base/error.h"
#include "trainer/engine/executor.h"
#include "trainer/engine/inference.h"

namespace consilium::trainer {
namespace {

namespace op = network::op;

bool is_map(const network::Node& node) { return node.shape.height * node.shape.width > 1; }

/// The nearest node of that kind at or before `node` along first inputs, within a row of tokens. -1 if none.
int earlier_in_row(const network::Graph& graph, int node, const network::Operator& kind) {
  for (; !graph.nodes[node].is(kind); node = graph.nodes[node].inputs[0])
    if (graph.nodes[node].inputs.empty() || graph.nodes[node].is(op::tokens)) return -1;
  return node;
}

/// `heat` is [images, height, width] at `node`.
at::Tensor on_the_image(const at::Tensor& heat, const network::Graph& graph, int node) {
  const int start = earlier_in_row(graph, node, op::class_token);
  if (start < 0) return heat;
  const network::Shape grid = graph.nodes[graph.nodes[start].inputs[0]].shape;
  return heat.slice(2, 1).reshape({-1, grid.height, grid.width});
}

}  // namespace

std::vector<int> last_maps(const network::Graph& graph) {
  // A vector that comes back into a map, as in a squeeze-and-excitation, ends nothing.
  std::vector<bool> feeds_map(graph.nodes.size());
  std::vector<int> maps;
  for (int node = static_cast<int>(graph.nodes.size()) - 1; node >= 0; --node) {
    const bool ends = is_map(graph.nodes[node]) && !feeds_map[node];
    for (const int input : graph.nodes[node].inputs)
      if (is_map(graph.nodes[node]) || feeds_map[node]) feeds_map[input] = true;
    if (!ends) continue;
    const int attention = earlier_in_row(graph, node, op::attention);
    maps.push_back(attention < 0 ? node : graph.nodes[graph.nodes[attention].inputs[0]].inputs.at(0));
  }
  std::ranges::sort(maps);
  return maps;
}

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
  return on_the_image((importance * maps[place].to(at::kFloat)).sum(3).relu().cpu(), graph, node);
}

}  // namespace consilium::trainer
