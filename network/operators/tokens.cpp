#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

int64_t end_of(const Node& node) { return node.kernel.left + int64_t{node.shape.height} * node.shape.width; }

Shape shape(const Node& node, const Shapes& in) {
  require_fit(in[0].height == 1 && node.kernel.left >= 0 && end_of(node) <= in[0].width, node);
  return checked_shape(node, node.shape.height, node.shape.width, in[0].channels);
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string row = writer.node(
      "Slice", {values[0], writer.ints({node.kernel.left}), writer.ints({end_of(node)}), writer.ints({3})});
  return writer.reshape(row, {node.shape.channels, node.shape.height, node.shape.width});
}

AtenForm to_aten(const Node& node) {
  const std::vector<int64_t> map{-1, node.shape.height, node.shape.width, node.shape.channels};
  return {{{"aten::slice.Tensor", {AtenCall::Tensor{0}, int64_t{2}, int64_t{node.kernel.left}, end_of(node)}},
           {"aten::reshape", {AtenCall::Tensor{1}, map}}}};
}

}  // namespace

/// A row's tokens from `kernel.left` on, as a map of the node's height and width: the class token or the
/// patches.
constinit const Operator tokens{.name = "tokens",
                                .fields = [](Node& node) { return Fields{&node.kernel.left}; },
                                .shape = shape,
                                .onnx = to_onnx,
                                .aten = to_aten};

}  // namespace consilium::network::op
