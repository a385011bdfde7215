#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  require_fit(in[1] == Shape{.channels = in[0].channels}, node);
  return in[0];
}

std::string to_onnx(onnx::Writer& writer, const Node& /*node*/, const OnnxValues& values) {
  return writer.node("Mul", {values[0], writer.node("Sigmoid", {values[1]})});
}

AtenForm to_aten(const Node& /*node*/) {
  const AtenCall::Tensor x{0}, logits{1}, shares{2};
  return {{{"aten::sigmoid", {logits}}, {"aten::mul.Tensor", {x, shares}}}};
}

}  // namespace

/// inputs[0] * sigmoid(inputs[1]), where the second is a 1 x 1 map: the end of a squeeze-and-excitation.
constinit const Operator gate{.name = "gate",
                              .least_inputs = 2,
                              .most_inputs = 2,
                              .shape = shape,
                              .flops = [](const Node&, const Shapes&) { return 1.0; },
                              .onnx = to_onnx,
                              .aten = to_aten};

}  // namespace consilium::network::op
