#include "trainer/engine/stages.h"

#include <algorithm>

#include "network/operators/operator.h"

namespace consilium::trainer {
namespace {

namespace op = network::op;

bool is_product(const network::Node& node) { return node.is(op::convolution) || node.is(op::linear); }

bool is_dense_layer(const network::Node& node) {
  return node.is(op::linear) && node.shape.height * node.shape.width == 1;
}

/// Rewriting a weight for the grey image costs the square of the kernel's area, in every step.
bool suits_stem(const network::Kernel& kernel) { return kernel.height * kernel.width <= 16 * 16; }

class Fuser {
 public:
  Fuser(const network::Graph& graph, bool keep_colour)
      : graph_(graph), keep_colour_(keep_colour), readers_(graph.nodes.size()), taken_(graph.nodes.size()) {
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
      for (const int input : graph.nodes[node].inputs) readers_[input].push_back(node);
    }
    for (const int output : graph.outputs) readers_[output].push_back(-1);
  }

  std::vector<Stage> stages() {
    std::vector<Stage> stages;
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      if (!taken_[node] && !graph_.nodes[node].is(op::input)) stages.push_back(stage_from(node));
    }
    // A stage runs at its last node's place, where its residual is sure to exist.
    std::ranges::sort(stages, {}, &Stage::output);
    return stages;
  }

 private:
  /// The node of that kind that alone reads `value`, or -1.
  int sole_reader(int value, const network::Operator& kind) const {
    const int reader = readers_[value].size() == 1 ? readers_[value][0] : -1;
    return reader >= 0 && !taken_[reader] && graph_.nodes[reader].is(kind) ? reader : -1;
  }

  int take(Stage& stage, int node) {
    taken_[node] = true;
    return stage.output = node;
  }

  Stage stage_from(int first) {
    const network::Node& node = graph_.nodes[first];
    Stage stage{.inputs = node.inputs, .output = first};
    const int next = sole_reader(first, op::convolution);
    if (node.is(op::colour) && next >= 0 && !keep_colour_ && suits_stem(graph_.nodes[next].kernel)) {
      stage.colour = first;
      start_with_weights(stage, take(stage, next));
    } else if (is_product(node)) {
      start_with_weights(stage, first);
    } else if (node.is(op::batch_norm)) {
      stage.norm = first;
      if (!take_activation(stage)) take_add_and_relu(stage);
    } else if (node.is(op::add)) {
      stage = {.inputs = {node.inputs[0]}, .gain = node.scale, .residual = node.inputs[1], .output = first};
      take_add_and_relu(stage);
    } else if (node.is(op::relu)) {
      stage.relu = true;
    } else {
      stage.layer = first;
    }
    return stage;
  }

  void start_with_weights(Stage& stage, int layer) {
    stage.layer = layer;
    const int norm = sole_reader(layer, op::batch_norm);
    if (norm >= 0 && !graph_.nodes[layer].bias) stage.norm = take(stage, norm);
    // A head's layers are too small to gain.
    if (!is_dense_layer(graph_.nodes[layer]) && take_activation(stage)) return;
    const int scale = sole_reader(layer, op::layer_scale);
    if (scale >= 0 && graph_.nodes[layer].bias) stage.layer_scale = take(stage, scale);
    take_add_and_relu(stage);
  }

  bool take_activation(Stage& stage) {
    const int gelu = sole_reader(stage.output, op::gelu), silu = sole_reader(stage.output, op::silu);
    if (gelu < 0 && silu < 0) return false;
    stage.activation = gelu >= 0 ? kernels::Activation::gelu : kernels::Activation::silu;
    take(stage, std::max(gelu, silu));
    return true;
  }

  void take_add_and_relu(Stage& stage) {
    if (const int add = sole_reader(stage.output, op::add); add >= 0 && stage.residual < 0) {
      const network::Node& node = graph_.nodes[add];
      const bool is_first = node.inputs[0] == stage.output;
      if (!is_first && node.scale != 1) return;
      stage.gain = node.scale;
      stage.residual = node.inputs[is_first ? 1 : 0];
      take(stage, add);
    }
    if (const int relu = sole_reader(stage.output, op::relu); relu >= 0) {
      stage.relu = true;
      take(stage, relu);
    }
  }

  const network::Graph& graph_;
  bool keep_colour_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> taken_;
};

/// Lets a chain of concatenations, each adding to the one before, grow in one buffer.
void plan_concatenations(const network::Graph& graph, std::vector<Stage>& stages) {
  std::vector<int> room(graph.nodes.size());
  for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
    const network::Node& node = graph.nodes[stage->output];
    if (!node.is(op::concatenate)) continue;
    stage->room = std::max(room[stage->output], node.shape.channels);
    stage->extends = graph.nodes[node.inputs[0]].is(op::concatenate) && room[node.inputs[0]] == 0;
    if (stage->extends) room[node.inputs[0]] = stage->room;
  }
}

void mark_last_uses(const network::Graph& graph, std::vector<Stage>& stages) {
  std::vector<bool> needed(graph.nodes.size());
  for (const int output : graph.outputs) needed[output] = true;
  for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
    std::vector<int> read = stage->inputs;
    if (stage->residual >= 0) read.push_back(stage->residual);
    for (const int value : read) {
      if (!needed[value]) stage->last_uses.push_back(value);
      needed[value] = true;
    }
  }
}

}  // namespace

std::vector<Stage> fuse(const network::Graph& graph, bool keep_colour) {
  std::vector<Stage> stages = Fuser(graph, keep_colour).stages();
  plan_concatenations(graph, stages);
  mark_last_uses(graph, stages);
  return stages;
}

std::vector<int> input_nodes(const network::Graph& graph) {
  std::vector<int> inputs;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    if (graph.nodes[node].is(op::input)) inputs.push_back(node);
  }
  return inputs;
}

bool has_weights(const network::Graph& graph, const Stage& stage) {
  return stage.layer >= 0 && is_product(graph.nodes[stage.layer]);
}

bool runs_through_aten(const network::Graph& graph, const Stage& stage) {
  return stage.layer >= 0 && graph.nodes[stage.layer].op->aten != nullptr;
}

}  // namespace consilium::trainer
