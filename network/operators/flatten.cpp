#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string channels_last = writer.node("Transpose", values, {{"perm", onnx::Ints{0, 2, 3, 1}}});
  return writer.reshape(channels_last, {node.shape.channels, 1, 1});
}

}  // namespace

/// To 1 x 1 x (height * width * channels), channels varying fastest.
constinit const Operator flatten{
    .name = "flatten",
    .shape = [](const Node& node, const Shapes& in) { return checked_shape(node, 1, 1, in[0].size()); },
    .onnx = to_onnx};

}  // namespace consilium::network::op
