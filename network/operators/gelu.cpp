#include <numbers>

#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

std::string to_onnx(onnx::Writer& writer, const Node& /*node*/, const OnnxValues& values) {
  const std::string& x = values[0];
  const std::string erf = writer.node("Erf", {writer.node("Div", {x, writer.scalar(std::numbers::sqrt2)})});
  const std::string doubled = writer.node("Mul", {x, writer.node("Add", {erf, writer.scalar(1)})});
  return writer.node("Mul", {doubled, writer.scalar(0.5)});
}

}  // namespace

/// The exact one: x times the normal distribution function of x.
constinit const Operator gelu{
    .name = "gelu",
    .flops = [](const Node&, const Shapes&) { return 8.0; },
    .onnx = to_onnx,
    .aten = [](const Node&) { return AtenForm{{{"aten::gelu", {AtenCall::Tensor{0}}}}}; }};

}  // namespace consilium::network::op
