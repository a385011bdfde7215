#include "network/onnx/layers.h"

#include <algorithm>
#include <format>
#include <stdexcept>
#include <utility>

namespace consilium::network::onnx {
namespace {

/// A node's inputs, then its parameters.
using Arguments = std::vector<std::string>;

std::vector<Attribute> window(const Kernel& kernel) {
  return {{"kernel_shape", Ints{kernel.height, kernel.width}},
          {"strides", Ints{kernel.stride, kernel.stride}},
          {"pads", Ints{kernel.top, kernel.left, kernel.bottom, kernel.right}}};
}

std::string colour(Writer& writer, const Node& node, std::string grey) {
  if (node.standardise) {
    const auto mean = [&](const std::string& x) {
      return writer.node("ReduceMean", {x}, {{"axes", Ints{2, 3}}});
    };
    const std::string centred = writer.node("Sub", {grey, mean(grey)});
    const std::string variance = mean(writer.node("Mul", {centred, centred}));
    grey = writer.node("Div",
                       {centred, writer.node("Sqrt", {writer.node("Add", {variance, writer.scalar(1e-6)})})});
  }
  const auto by_channel = [&](const auto& values) {
    return writer.floats({values.begin(), values.end()}, {1, 3, 1, 1});
  };
  return writer.node("Div", {writer.node("Sub", {grey, by_channel(node.mean)}), by_channel(node.deviation)});
}

std::string pool(Writer& writer, const Node& node, std::string x) {
  Kernel kernel = node.kernel;
  // ONNX's pools neither crop nor take padding as wide as their kernel, so a Pad does those.
  const auto take = [](int& padding, int side) {
    return padding < 0 || padding >= side ? std::exchange(padding, 0) : 0;
  };
  const Ints outer{0, 0, take(kernel.top, kernel.height),    take(kernel.left, kernel.width),
                   0, 0, take(kernel.bottom, kernel.height), take(kernel.right, kernel.width)};
  if (kernel != node.kernel) x = writer.node("Pad", {x, writer.ints(outer)});
  std::vector<Attribute> attributes = window(kernel);
  if (node.op == Op::AveragePool) attributes.push_back({"count_include_pad", int{node.count_padding}});
  return writer.node(node.op == Op::MaxPool ? "MaxPool" : "AveragePool", {x}, attributes);
}

std::string as_point(Writer& writer, const Node& node, const std::string& x) {
  return writer.node("Reshape", {x, writer.ints({-1, node.shape.channels, 1, 1})});
}

std::string layer(Writer& writer, const Node& node, Arguments arguments) {
  std::string& x = arguments.at(0);
  switch (node.op) {
    case Op::Colour:
      return colour(writer, node, x);
    case Op::Convolution: {
      std::vector<Attribute> attributes = window(node.kernel);
      attributes.push_back({"group", node.groups});
      return writer.node("Conv", arguments, attributes);
    }
    case Op::BatchNorm:
      return writer.node("BatchNormalization", arguments, {{"epsilon", node.epsilon}});
    case Op::Relu:
      return writer.node("Relu", arguments);
    case Op::Add:
      if (node.scale != 1) x = writer.node("Mul", {x, writer.scalar(node.scale)});
      return writer.node("Add", arguments);
    case Op::Concatenate:
      return writer.node("Concat", arguments, {{"axis", 1}});
    case Op::MaxPool:
    case Op::AveragePool:
      return pool(writer, node, x);
    case Op::Flatten:
      return as_point(writer, node, writer.node("Transpose", arguments, {{"perm", Ints{0, 2, 3, 1}}}));
    case Op::Linear:
      x = writer.node("Flatten", {x});
      return as_point(writer, node, writer.node("Gemm", arguments, {{"transB", 1}}));
    case Op::Dropout:
      return x;
    case Op::Input:
      break;
  }
  throw std::logic_error("an input is no layer");
}

}  // namespace

std::vector<std::string> add_layers(Writer& writer, const Graph& graph, const Arrays& weights) {
  const bool one_input = std::ranges::count(graph.nodes, Op::Input, &Node::op) == 1;
  std::vector<std::string> values;
  for (const Node& node : graph.nodes) {
    if (node.op == Op::Input) {
      values.push_back(one_input ? "image" : std::format("image_{}x{}", node.shape.height, node.shape.width));
      writer.input(values.back(), {node.shape.channels, node.shape.height, node.shape.width});
      continue;
    }
    Arguments arguments;
    for (const int input : node.inputs) arguments.push_back(values[input]);
    for (const Parameter& parameter : parameters_of(graph, node))
      arguments.push_back(writer.constant(weights.tensors.at(parameter.name)));
    values.push_back(layer(writer, node, std::move(arguments)));
  }
  std::vector<std::string> outputs;
  outputs.reserve(graph.outputs.size());
  for (const int output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

}  // namespace consilium::network::onnx
