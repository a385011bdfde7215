#include "network/operators/sliding.h"

#include <utility>

namespace consilium::network::op {

Fields kernel_fields(Node& node, const Fields& others) {
  Kernel& k = node.kernel;
  Fields fields{&k.height, &k.width, &k.stride, &k.top, &k.left, &k.bottom, &k.right};
  fields.insert(fields.end(), others.begin(), others.end());
  return fields;
}

Shape slid_shape(const Node& node, Shape from, int channels) {
  const Kernel& kernel = node.kernel;
  require_fit(kernel.height > 0 && kernel.width > 0 && kernel.stride > 0, node);
  const auto steps = [&](int64_t slack) { return slack < 0 ? 0 : slack / kernel.stride + 1; };
  return checked_shape(node, steps(int64_t{from.height} + kernel.top + kernel.bottom - kernel.height),
                       steps(int64_t{from.width} + kernel.left + kernel.right - kernel.width), channels);
}

std::vector<onnx::Attribute> kernel_attributes(const Kernel& kernel,
                                               const std::vector<onnx::Attribute>& others) {
  std::vector<onnx::Attribute> attributes{
      {"kernel_shape", onnx::Ints{kernel.height, kernel.width}},
      {"strides", onnx::Ints{kernel.stride, kernel.stride}},
      {"pads", onnx::Ints{kernel.top, kernel.left, kernel.bottom, kernel.right}}};
  attributes.insert(attributes.end(), others.begin(), others.end());
  return attributes;
}

Shape pooled_shape(const Node& node, const Shapes& in) { return slid_shape(node, in[0], in[0].channels); }

double pool_flops(const Node& node, const Shapes& /*in*/) {
  return static_cast<double>(node.kernel.height) * node.kernel.width;
}

std::string write_pool(onnx::Writer& writer, const std::string& type, const Node& node, std::string x,
                       const std::vector<onnx::Attribute>& attributes) {
  Kernel kernel = node.kernel;
  // ONNX's pools neither crop nor take padding as wide as their kernel, so a Pad does those.
  const auto take = [](int& padding, int side) {
    return padding < 0 || padding >= side ? std::exchange(padding, 0) : 0;
  };
  const onnx::Ints outer{0, 0, take(kernel.top, kernel.height),    take(kernel.left, kernel.width),
                         0, 0, take(kernel.bottom, kernel.height), take(kernel.right, kernel.width)};
  if (kernel != node.kernel) x = writer.node("Pad", {x, writer.ints(outer)});
  return writer.node(type, {x}, kernel_attributes(kernel, attributes));
}

}  // namespace consilium::network::op
