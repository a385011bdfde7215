#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  return {{"mean", {node.shape.channels}}, {"scale", {node.shape.channels}, 1}};
}

Shape shape(const Node& node, const Shapes& in) {
  require_fit(in[0].size() == in[0].channels, node);
  return in[0];
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string centred = writer.node("Sub", {writer.node("Flatten", {values[0]}), values[1]});
  const std::string scaled = writer.node("Mul", {centred, values[2]});
  return writer.reshape(writer.node("Where", {writer.node("IsNaN", {scaled}), writer.scalar(0), scaled}),
                        {node.shape.channels, 1, 1});
}

AtenForm to_aten(const Node& /*node*/) {
  const AtenCall::Tensor x{0}, mean{1}, scale{2}, centred{3}, scaled{4};
  return {.calls = {{"aten::sub.Tensor", {x, mean}},
                    {"aten::mul.Tensor", {centred, scale}},
                    {"aten::nan_to_num", {scaled}}},
          .in_float32 = true};
}

}  // namespace

/// Standardises a clinical input, which comes in float32. NaN stands for a missing value, and becomes the
/// mean.
constinit const Operator column{
    .name = "column", .shape = shape, .parameters = parameters, .onnx = to_onnx, .aten = to_aten};

}  // namespace consilium::network::op
