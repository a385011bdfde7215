#include "network/operators/sliding.h"

namespace consilium::network::op {
namespace {

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  return write_pool(writer, "AveragePool", node, values[0], {{"count_include_pad", int{node.count_padding}}});
}

}  // namespace

/// `count_padding` says whether padding counts in the divisor. A global pool's kernel covers the map.
constinit const Operator average_pool{
    .name = "average_pool",
    .fields = [](Node& node) { return kernel_fields(node, {&node.count_padding}); },
    .shape = pooled_shape,
    .flops = pool_flops,
    .onnx = to_onnx};

}  // namespace consilium::network::op
