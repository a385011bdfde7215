#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  const Kernel& grid = node.kernel;
  require_fit(grid.height > 0 && in[0].height == 1 && in[0].width == int64_t{grid.height} * grid.width + 1,
              node);
  return in[0];
}

ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  return {{"", {1, node.shape.width, node.shape.channels}, 0, 0.035F}};
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string by_channel = writer.node("Transpose", {values[1]}, {{"perm", onnx::Ints{0, 2, 1}}});
  return writer.node("Add",
                     {values[0], writer.reshape(by_channel, {node.shape.channels, 1, node.shape.width})});
}

}  // namespace

/// Adds a learnt vector to each token of a row: the class token, then a grid of the kernel's height and
/// width.
constinit const Operator position_embedding{
    .name = "position_embedding",
    .fields = [](Node& node) { return Fields{&node.kernel.height, &node.kernel.width}; },
    .shape = shape,
    .parameters = parameters,
    .flops = [](const Node&, const Shapes&) { return 1.0; },
    .onnx = to_onnx,
    .aten =
        [](const Node&) {
          return AtenForm{{{"aten::add.Tensor", {AtenCall::Tensor{0}, AtenCall::Tensor{1}}}}};
        }};

}  // namespace consilium::network::op
