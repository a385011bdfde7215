#include <cmath>

#include "network/operators/sliding.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  const int channels = node.shape.channels;
  require_fit(node.groups > 0 && in[0].channels % node.groups == 0 && channels % node.groups == 0, node);
  return slid_shape(node, in[0], channels);
}

double fan_in(const Node& node, const Shapes& in) {
  return static_cast<double>(node.kernel.height) * node.kernel.width * in[0].channels / node.groups;
}

ParameterSpecs parameters(const Node& node, const Shapes& in) {
  // He's bound, or half its variance for a grouped convolution, which no ReLU follows.
  const float bound = std::sqrt((node.groups > 1 ? 3 : 6) / static_cast<float>(fan_in(node, in)));
  const int channels = node.shape.channels;
  ParameterSpecs specs{
      {"weight", {channels, in[0].channels / node.groups, node.kernel.height, node.kernel.width}, 0, bound}};
  if (node.bias) specs.push_back({"bias", {channels}});
  return specs;
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  return writer.node("Conv", values, kernel_attributes(node.kernel, {{"group", node.groups}}));
}

}  // namespace

/// To as many channels as the node's shape says.
constinit const Operator convolution{
    .name = "convolution",
    .fields = [](Node& node) { return kernel_fields(node, {&node.groups, &node.bias}); },
    .shape = shape,
    .parameters = parameters,
    .flops = [](const Node& node, const Shapes& in) { return 2 * fan_in(node, in); },
    .onnx = to_onnx};

}  // namespace consilium::network::op
