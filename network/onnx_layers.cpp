#include "network/onnx_layers.h"

#include <algorithm>
#include <format>

#include "network/columns.h"
#include "network/operators/operator.h"

namespace consilium::network::onnx {

std::vector<std::string> add_layers(Writer& writer, const Graph& graph, const Arrays& weights) {
  const auto takes_image = [](const Node& node) { return node.is(op::input) && !takes_column(node); };
  const bool one_input = std::ranges::count_if(graph.nodes, takes_image) == 1;
  std::vector<std::string> values;
  // One frozen trunk may stand in several nodes, such as for two image sizes.
  std::map<std::pair<Ints, std::string_view>, std::string> constants;
  for (const Node& node : graph.nodes) {
    if (node.is(op::input) && takes_column(node)) {
      values.push_back("inputs." + node.name);
      writer.input(values.back(), {node.shape.channels});
      continue;
    }
    if (node.is(op::input)) {
      values.push_back(one_input ? "image" : std::format("image_{}x{}", node.shape.height, node.shape.width));
      writer.input(values.back(), {node.shape.channels, node.shape.height, node.shape.width});
      continue;
    }
    OnnxValues arguments;
    for (const int input : node.inputs) arguments.push_back(values[input]);
    for (const Parameter& parameter : parameters_of(graph, node)) {
      const Array& array = weights.tensors.at(parameter.name);
      std::string& constant = constants[{array.shape, array.bytes}];
      if (constant.empty()) constant = writer.constant(array);
      arguments.push_back(constant);
    }
    values.push_back(node.op->onnx(writer, node, arguments));
  }
  std::vector<std::string> outputs;
  outputs.reserve(graph.outputs.size());
  for (const int output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

}  // namespace consilium::network::onnx
