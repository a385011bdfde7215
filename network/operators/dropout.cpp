#include "network/operators/operator.h"

namespace consilium::network::op {

constinit const Operator dropout{
    .name = "dropout",
    .training_fields = [](Node& node) { return Fields{&node.rate}; },
    .onnx = [](onnx::Writer&, const Node&, const OnnxValues& values) { return values[0]; }};

}  // namespace consilium::network::op
