#include "network/operators/sliding.h"

namespace consilium::network::op {
namespace {

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  return write_pool(writer, "MaxPool", node, values[0]);
}

}  // namespace

/// Padding never wins.
constinit const Operator max_pool{.name = "max_pool",
                                  .fields = [](Node& node) { return kernel_fields(node); },
                                  .shape = pooled_shape,
                                  .flops = pool_flops,
                                  .onnx = to_onnx};

}  // namespace consilium::network::op
