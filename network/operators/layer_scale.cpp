#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

// Long schedules start far smaller. From scratch, a short one would end before such a branch counted.
ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  return {{"", {node.shape.channels}, 0.1F}};
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  return writer.node("Mul", {values[0], writer.reshape(values[1], {node.shape.channels, 1, 1})});
}

}  // namespace

/// A learnt factor for each channel.
constinit const Operator layer_scale{
    .name = "layer_scale",
    .parameters = parameters,
    .flops = [](const Node&, const Shapes&) { return 1.0; },
    .onnx = to_onnx,
    .aten =
        [](const Node&) {
          return AtenForm{{{"aten::mul.Tensor", {AtenCall::Tensor{0}, AtenCall::Tensor{1}}}}};
        }};

}  // namespace consilium::network::op
