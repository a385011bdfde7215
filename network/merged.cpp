#include "network/merged.h"

#include <algorithm>

#include "network/operators/operator.h"

namespace consilium::network {
namespace {

std::vector<std::string_view> bytes_of_weights(const Graph& graph, const Node& node, const Arrays& weights) {
  std::vector<std::string_view> bytes;
  for (const Parameter& parameter : parameters_of(graph, node))
    bytes.push_back(weights.tensors.at(parameter.name).bytes);
  return bytes;
}

}  // namespace

void Merged::add(const ModelFile& model) {
  const Graph whole = join(model.network);
  const LayerNames in_int8 = model.precision == "int8" ? network::int8_layers(model.network) : LayerNames{};
  std::vector<int> moved;
  for (Node node : whole.nodes) {
    for (int& input : node.inputs) input = moved[input];
    const bool int8 = in_int8.contains(node.name);
    moved.push_back(find_or_add(std::move(node), model.weights, int8));
  }
  graph_.outputs.push_back(moved[whole.outputs.at(0)]);
}

int Merged::find_or_add(Node node, const Arrays& weights, bool int8) {
  std::vector<int>& readers = readers_[node.inputs];
  const auto twin = std::ranges::find_if(readers, [&](int reader) {
    const Node& other = graph_.nodes[reader];
    return compute_the_same(other, node) && int8_layers_.contains(other.name) == int8 &&
           (!node.is(op::input) || other.name == node.name) &&
           bytes_of_weights(graph_, other, weights_) == bytes_of_weights(graph_, node, weights);
  });
  if (twin != readers.end()) return *twin;

  const std::string prefix = std::to_string(graph_.outputs.size()) + ".";
  for (const Parameter& parameter : parameters_of(graph_, node)) {
    const Array& array = weights.tensors.at(parameter.name);
    weights_.tensors.emplace(prefix + parameter.name, array);
    weight_bytes_ += array.bytes.size();
  }
  if (!node.is(op::input)) node.name.insert(0, prefix);
  if (int8) int8_layers_.insert(node.name);
  readers.push_back(static_cast<int>(graph_.nodes.size()));
  graph_.nodes.push_back(std::move(node));
  return readers.back();
}

}  // namespace consilium::network
