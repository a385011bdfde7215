#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {

constinit const Operator relu{
    .name = "relu",
    .flops = [](const Node&, const Shapes&) { return 1.0; },
    .takes_memory = false,
    .onnx = [](onnx::Writer& writer, const Node&, const OnnxValues& x) { return writer.node("Relu", x); }};

}  // namespace consilium::network::op
