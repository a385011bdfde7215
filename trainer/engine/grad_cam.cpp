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

/// Whether the node is a row of tokens that an exported network made.
bool is_exported_row(const network::Graph& graph, int node) {
  return graph.nodes[node].shape.height == 1 && earlier_in_row(graph, node, op::class_token) < 0 &&
         earlier_in_row(graph, node, op::program) >= 0;
}

/// The grid of square patches that takes the most of a row's tokens, after a few class tokens and registers.
/// One pixel if there is none.
network::Shape grid_for(int tokens, network::Shape image) {
  constexpr int most_others = 8;
  network::Shape best;
  for (int patch = 1; patch <= std::max(image.height, image.width); ++patch) {
    for (const int overhang : {0, patch - 1}) {
      const network::Shape grid{(image.height + overhang) / patch, (image.width + overhang) / patch};
      if (grid.size() > best.size() && grid.size() <= tokens && tokens - grid.size() <= most_others)
        best = grid;
    }
  }
  return best;
}

/// For an exported network's last row. With a class token, it is the norm before the last attention.
int row_to_explain(const network::Graph& graph, int last) {
  const int tokens = graph.nodes[last].shape.width;
  if (grid_for(tokens, graph.nodes[0].shape).size() == tokens) return last;
  bool attended = false;
  for (int at = last; at > 0 && !graph.nodes[at].is(op::colour); --at) {
    const network::Node& node = graph.nodes[at];
    if (attended && node.is(op::layer_norm) && node.shape.width == tokens) return at;
    attended |= node.is(op::attention) || node.program.find("aten::softmax") != std::string::npos ||
                node.program.find("aten::scaled_dot_product_attention") != std::string::npos;
  }
  return last;
}

/// `heat` is [images, height, width] at `node`.
at::Tensor on_the_image(const at::Tensor& heat, const network::Graph& graph, int node) {
  if (is_exported_row(graph, node)) {
    const network::Shape grid = grid_for(graph.nodes[node].shape.width, graph.nodes[0].shape);
    return heat.slice(2, -grid.size()).reshape({-1, grid.height, grid.width});
  }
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
    if (earlier_in_row(graph, node, op::class_token) < 0) {
      maps.push_back(is_exported_row(graph, node) ? row_to_explain(graph, node) : node);
      continue;
    }
    const int attention = earlier_in_row(graph, node, op::attention);
    maps.push_back(attention < 0 ? node : graph.nodes[graph.nodes[attention].inputs[0]].inputs.at(0));
  }
  std::ranges::sort(maps);
  return maps;
}

at::Tensor grad_cam(const network::Graph& graph, const Weights& weights, const Device& device, int node,
                    const std::vector<at::Tensor>& inputs, const std::vector<int>& classes) {
  const network::Cut parts = network::cut(graph, node + 1);
  const size_t place =
      std::ranges::find(parts.frozen_prefix.outputs, node) - parts.frozen_prefix.outputs.begin();
  if (place == parts.frozen_prefix.outputs.size())
    throw InputError("the layer " + graph.nodes[node].name + " does not lead to the classifier");
  const auto maps =
      as_features(Inference(parts.frozen_prefix, weights, device)(inputs), parts.frozen_prefix, device);

  Executor rest(parts.back, weights, device, {.images = std::ssize(classes)});
  const at::Tensor logits = rest.forward(maps);
  const at::Tensor chosen =
      at::one_hot(at::tensor(classes).to(at::kLong), logits.size(3)).to(logits.options());
  const at::Tensor importance =
      rest.backward(chosen.view(logits.sizes()))[place].to(at::kFloat).mean({1, 2}, /*keepdim=*/true);
  return on_the_image((importance * maps[place].to(at::kFloat)).sum(3).relu().cpu(), graph, node);
}

}  // namespace consilium::trainer
