#include <cmath>

#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  require_fit(in[0].height == 1 && in[0].width == 1, node);
  return checked_shape(node, 1, 1, node.shape.channels);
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
  arguments[0] = writer.node("Flatten", {values[0]});
  return writer.reshape(writer.node("Gemm", arguments, {{"transB", 1}}), {node.shape.channels, 1, 1});
}

}  // namespace

/// From a 1 x 1 map to as many channels as the node's shape says.
constinit const Operator linear{.name = "linear",
                                .fields = [](Node& node) { return Fields{&node.bias}; },
                                .shape = shape,
                                .parameters = parameters,
                                .flops = [](const Node&, const Shapes& in) { return 2.0 * in[0].channels; },
                                .onnx = to_onnx};

}  // namespace consilium::network::op
