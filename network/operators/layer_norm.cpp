#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  return {{"weight", {node.shape.channels}, 1}, {"bias", {node.shape.channels}}};
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string x = writer.node("Transpose", {values[0]}, {{"perm", onnx::Ints{0, 2, 3, 1}}});
  const std::string y =
      writer.node("LayerNormalization", {x, values[1], values[2]}, {{"epsilon", node.epsilon}});
  return writer.node("Transpose", {y}, {{"perm", onnx::Ints{0, 3, 1, 2}}});
}

AtenForm to_aten(const Node& node) {
  const AtenCall::Tensor x{0}, weight{1}, bias{2};
  const std::vector<int64_t> channels{node.shape.channels};
  return {.calls = {{"aten::layer_norm", {x, channels, weight, bias, double{node.epsilon}}}},
          .in_float32 = true};
}

}  // namespace

/// Over the channels of each pixel.
constinit const Operator layer_norm{.name = "layer_norm",
                                    .fields = [](Node& node) { return Fields{&node.epsilon}; },
                                    .parameters = parameters,
                                    .flops = [](const Node&, const Shapes&) { return 8.0; },
                                    .onnx = to_onnx,
                                    .aten = to_aten};

}  // namespace consilium::network::op
