#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  require_fit(in[0] == in[1], node);
  return in[0];
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string first =
      node.scale == 1 ? values[0] : writer.node("Mul", {values[0], writer.scalar(node.scale)});
  return writer.node("Add", {first, values[1]});
}

}  // namespace

/// inputs[0] * scale + inputs[1].
constinit const Operator add{.name = "add",
                             .least_inputs = 2,
                             .most_inputs = 2,
                             .fields = [](Node& node) { return Fields{&node.scale}; },
                             .shape = shape,
                             .flops = [](const Node&, const Shapes&) { return 1.0; },
                             .takes_memory = false,
                             .onnx = to_onnx};

}  // namespace consilium::network::op
