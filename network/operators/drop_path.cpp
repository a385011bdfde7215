#include "network/operators/operator.h"

namespace consilium::network::op {

/// Stochastic depth: dropout with one draw for all of an image's values.
constinit const Operator drop_path{
    .name = "drop_path",
    .training_fields = [](Node& node) { return Fields{&node.rate}; },
    .onnx = [](onnx::Writer&, const Node&, const OnnxValues& values) { return values[0]; }};

}  // namespace consilium::network::op
