#include "network/blocks.h"

#include <algorithm>

namespace consilium::network {
namespace {

constexpr std::string_view digits = "0123456789";

/// With its last dot: the path up to the first module with a number, and a block's number within that stage.
/// Empty for a layer outside such modules.
std::string_view block_name(std::string_view name) {
  const size_t stage = name.find('.', name.find_first_of(digits));
  if (stage == std::string_view::npos) return {};
  for (const std::string_view word : {"", "blocks.", "layers.", "denselayer"}) {
    if (!name.substr(stage + 1).starts_with(word)) continue;
    const size_t end = name.find_first_not_of(digits, stage + 1 + word.size());
    if (end != std::string_view::npos && name[end] == '.') return name.substr(0, end + 1);
  }
  return name.substr(0, stage + 1);
}

}  // namespace

std::vector<int> blocks_of(const Graph& trunk) {
  std::vector<int> blocks;
  blocks.reserve(trunk.nodes.size());
  std::string_view current;
  int count = 0;
  for (const Node& node : trunk.nodes) {
    const std::string_view name = parameters_of(trunk, node).empty() ? "" : block_name(node.name);
    if (!name.empty()) {
      // A stage's own layers, such as its downsampling, count with its first block.
      if (current.empty() || !name.starts_with(current)) ++count;
      current = name;
    }
    blocks.push_back(count);
  }
  return blocks;
}

std::vector<int> depths_below_head(const Network& network) {
  const Graph trained = trained_part(network);
  std::vector<int> depths(std::ranges::count(trained.nodes, &op::input, &Node::op));
  for (const Trunk& trunk : network.trunks) {
    const std::vector<int> blocks = blocks_of(trunk.graph);
    for (size_t node = trunk.frozen; node < blocks.size(); ++node) {
      const bool of_timms_head = trunk.graph.nodes[node].name.starts_with("head.");
      depths.push_back(of_timms_head ? 0 : blocks.back() + 1 - blocks[node]);
    }
  }
  depths.resize(trained.nodes.size());
  return depths;
}

void add_drop_paths(Trunk& trunk, float rate) {
  const std::vector<int> blocks = blocks_of(trunk.graph);
  std::vector<Node> nodes;
  std::vector<int> moved;
  for (int i = 0; i < std::ssize(blocks); ++i) {
    Node node = trunk.graph.nodes[i];
    const bool branch_trains = node.is(op::add) && node.inputs[0] >= trunk.frozen;
    for (int& input : node.inputs) input = moved[input];
    if (branch_trains && blocks[i] > 1) {
      nodes.push_back({.op = &op::drop_path,
                       .name = node.name + ".drop_path",
                       .inputs = {node.inputs[0]},
                       .shape = node.shape,
                       .rate = rate * (blocks[i] - 1) / (blocks.back() - 1)});
      node.inputs[0] = static_cast<int>(nodes.size()) - 1;
    }
    moved.push_back(static_cast<int>(nodes.size()));
    nodes.push_back(std::move(node));
  }
  for (int& output : trunk.graph.outputs) output = moved[output];
  trunk.graph.nodes = std::move(nodes);
}

}  // namespace consilium::network
