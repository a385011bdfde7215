#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  const std::vector<int64_t> shape{node.shape.channels};
  return {{"weight", shape, 1}, {"bias", shape}, {"running_mean", shape}, {"running_var", shape, 1}};
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  return writer.node("BatchNormalization", values, {{"epsilon", node.epsilon}});
}

}  // namespace

/// `momentum` is as PyTorch defines it.
constinit const Operator batch_norm{.name = "batch_norm",
                                    .fields = [](Node& node) { return Fields{&node.epsilon}; },
                                    .training_fields = [](Node& node) { return Fields{&node.momentum}; },
                                    .parameters = parameters,
                                    .flops = [](const Node&, const Shapes&) { return 2.0; },
                                    .onnx = to_onnx};

}  // namespace consilium::network::op
