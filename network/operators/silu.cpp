#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

std::string to_onnx(onnx::Writer& writer, const Node& /*node*/, const OnnxValues& values) {
  return writer.node("Mul", {values[0], writer.node("Sigmoid", values)});
}

}  // namespace

/// x * sigmoid(x).
constinit const Operator silu{
    .name = "silu",
    .flops = [](const Node&, const Shapes&) { return 4.0; },
    .onnx = to_onnx,
    .aten = [](const Node&) { return AtenForm{{{"aten::silu", {AtenCall::Tensor{0}}}}}; }};

}  // namespace consilium::network::op
