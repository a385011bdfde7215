#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

using Ints = std::vector<int64_t>;

Shape shape(const Node& node, const Shapes& in) {
  return checked_shape(node, 1, int64_t{in[0].height} * in[0].width + 1, in[0].channels);
}

ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  return {{"", {1, 1, node.shape.channels}, 0, 0.035F}};
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const int patches = node.shape.width - 1, channels = node.shape.channels;
  const auto padded = [&](const std::string& x, int before, int after) {
    return writer.node("Pad", {x, writer.ints({0, 0, 0, before, 0, 0, 0, after})});
  };
  return writer.node("Add", {padded(writer.reshape(values[0], {channels, 1, patches}), 1, 0),
                             padded(writer.reshape(values[1], {channels, 1, 1}), 0, patches)});
}

// Padding and a sum serve any number of images, which a concatenation would have to know.
AtenForm to_aten(const Node& node) {
  const int patches = node.shape.width - 1;
  const AtenCall::Tensor map{0}, token{1}, row{2}, rest{3}, first{4};
  return {{{"aten::reshape", {map, Ints{-1, 1, patches, node.shape.channels}}},
           {"aten::constant_pad_nd", {row, Ints{0, 0, 1, 0}}},
           {"aten::constant_pad_nd", {token, Ints{0, 0, 0, patches}}},
           {"aten::add.Tensor", {rest, first}}}};
}

}  // namespace

/// A map as one row of tokens: a learnt one, and then the pixels.
constinit const Operator class_token{
    .name = "class_token", .shape = shape, .parameters = parameters, .onnx = to_onnx, .aten = to_aten};

}  // namespace consilium::network::op
