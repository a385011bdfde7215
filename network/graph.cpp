#include "network/graph.h"

#include <algorithm>

#include "network/operators/operator.h"

namespace consilium::network {
namespace {

bool lies_under(std::string_view name, std::string_view layer) {
  return name.starts_with(layer) && (name.size() == layer.size() || name[layer.size()] == '.');
}

/// The layers directly under the deepest module of `layer`'s path that exists.
std::vector<std::string> layers_near(const Graph& graph, const std::string& layer) {
  std::vector<std::string> near;
  for (size_t end = layer.size(); near.empty() && end != 0;) {
    end = layer.rfind('.', end - 1);
    if (end == std::string::npos) end = 0;
    const std::string parent = end == 0 ? "" : layer.substr(0, end + 1);
    for (const Node& node : graph.nodes) {
      if (node.name.empty() || !node.name.starts_with(parent)) continue;
      std::string child = node.name.substr(0, node.name.find('.', parent.size()));
      if (std::ranges::find(near, child) == near.end()) near.push_back(std::move(child));
    }
  }
  return near;
}

std::string full_name(const Node& node, const ParameterSpec& spec) {
  if (spec.replaces >= 0) return node.name.substr(0, node.name.size() - spec.replaces) + spec.name;
  return spec.name.empty() ? node.name : node.name + "." + spec.name;
}

int push_rewired(Graph& graph, Node node, const std::vector<int>& moved) {
  for (int& input : node.inputs) input = moved[input];
  graph.nodes.push_back(std::move(node));
  return static_cast<int>(graph.nodes.size()) - 1;
}

}  // namespace

std::vector<Shape> input_shapes(const Graph& graph, const Node& node) {
  std::vector<Shape> shapes;
  shapes.reserve(node.inputs.size());
  for (const int input : node.inputs) shapes.push_back(graph.nodes.at(input).shape);
  return shapes;
}

Shape output_shape(const Graph& graph, const Node& node) {
  const auto inputs = std::ssize(node.inputs);
  require_fit(inputs >= node.op->least_inputs && inputs <= node.op->most_inputs, node);
  return node.op->shape(node, input_shapes(graph, node));
}

std::vector<Parameter> parameters_of(const Graph& graph, const Node& node) {
  std::vector<Parameter> parameters;
  for (ParameterSpec& spec : node.op->parameters(node, input_shapes(graph, node)))
    parameters.push_back({full_name(node, spec), std::move(spec.shape)});
  return parameters;
}

std::vector<Parameter> parameters_of(const Graph& graph) {
  std::vector<Parameter> all;
  for (const Node& node : graph.nodes) std::ranges::move(parameters_of(graph, node), std::back_inserter(all));
  return all;
}

double forward_flops(const Graph& graph) {
  double flops = 0;
  for (const Node& node : graph.nodes)
    flops += node.op->flops(node, input_shapes(graph, node)) * node.shape.size();
  return flops;
}

int find_layer(const Graph& graph, const std::string& layer) {
  for (int i = static_cast<int>(graph.nodes.size()) - 1; i >= 0 && !layer.empty(); --i)
    if (lies_under(graph.nodes[i].name, layer)) return i;
  throw unknown_name("layer", layer, layers_near(graph, layer));
}

Cut cut(const Graph& graph, int count) {
  std::vector<bool> needed_later(graph.nodes.size());
  for (size_t i = count; i < graph.nodes.size(); ++i)
    for (const int input : graph.nodes[i].inputs) needed_later[input] = true;
  for (const int output : graph.outputs) needed_later[output] = true;

  Cut parts;
  std::vector<int> moved(graph.nodes.size());
  for (int i = 0; i < count; ++i) {
    parts.frozen_prefix.nodes.push_back(graph.nodes.at(i));
    if (!needed_later[i]) continue;
    parts.frozen_prefix.outputs.push_back(i);
    moved[i] = push_rewired(parts.back, {.shape = graph.nodes[i].shape}, moved);
  }
  for (size_t i = count; i < graph.nodes.size(); ++i)
    moved[i] = push_rewired(parts.back, graph.nodes[i], moved);
  for (const int output : graph.outputs) parts.back.outputs.push_back(moved[output]);
  return parts;
}

std::vector<int> append(Graph& whole, const Graph& part, const std::vector<int>& arguments,
                        const std::string& prefix) {
  std::vector<int> moved;
  size_t bound = 0;
  for (Node node : part.nodes) {
    node.name.insert(0, prefix);
    moved.push_back(node.is(op::input) ? arguments.at(bound++) : push_rewired(whole, std::move(node), moved));
  }
  std::vector<int> outputs = part.outputs;
  for (int& output : outputs) output = moved[output];
  return outputs;
}

}  // namespace consilium::network
