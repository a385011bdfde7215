#include <cmath>

#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  return checked_shape(node, in[0].height, in[0].width, node.shape.channels);
}

ParameterSpecs parameters(const Node& node, const Shapes& in) {
  // PyTorch's default.
  const float bound = 1 / std::sqrt(static_cast<float>(in[0].channels));
  ParameterSpecs specs{{"weight", {node.shape.channels, in[0].channels}, 0, bound}};
  if (node.bias) specs.push_back({"bias", {node.shape.channels}, 0, bound});
  return specs;
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  OnnxValues arguments = values;
  if (node.shape.height * node.shape.width > 1) {
    arguments[1] = writer.node("Unsqueeze", {values[1], writer.ints({2, 3})});
    return writer.node("Conv", arguments);
  }
  arguments[0] = writer.node("Flatten", {values[0]});
  return writer.reshape(writer.node("Gemm", arguments, {{"transB", 1}}), {node.shape.channels, 1, 1});
}

}  // namespace

/// From each pixel's or token's channels to as many channels as the node's shape says.
constinit const Operator linear{.name = "linear",
                                .fields = [](Node& node) { return Fields{&node.bias}; },
                                .shape = shape,
                                .parameters = parameters,
                                .flops = [](const Node&, const Shapes& in) { return 2.0 * in[0].channels; },
                                .onnx = to_onnx};

}  // namespace consilium::network::op
