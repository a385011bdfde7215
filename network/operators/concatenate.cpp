#include <climits>

#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Shape shape(const Node& node, const Shapes& in) {
  int64_t channels = 0;
  for (const Shape& part : in) {
    require_fit(part.height == in[0].height && part.width == in[0].width, node);
    channels += part.channels;
  }
  return checked_shape(node, in[0].height, in[0].width, channels);
}

std::string to_onnx(onnx::Writer& writer, const Node& /*node*/, const OnnxValues& values) {
  return writer.node("Concat", values, {{"axis", 1}});
}

}  // namespace

/// Along the channels.
constinit const Operator concatenate{
    .name = "concatenate", .most_inputs = INT_MAX, .shape = shape, .takes_memory = false, .onnx = to_onnx};

}  // namespace consilium::network::op
