#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

Fields fields(Node& node) {
  Fields all{&node.standardise};
  for (int c = 0; c < 3; ++c) all.insert(all.end(), {&node.mean[c], &node.deviation[c]});
  return all;
}

Shape shape(const Node& node, const Shapes& in) {
  require_fit(in[0].channels == 1, node);
  return checked_shape(node, in[0].height, in[0].width, 3);
}

std::string standardised(onnx::Writer& writer, const std::string& grey) {
  const auto mean = [&](const std::string& x) {
    return writer.node("ReduceMean", {x}, {{"axes", onnx::Ints{2, 3}}});
  };
  const std::string centred = writer.node("Sub", {grey, mean(grey)});
  const std::string variance = mean(writer.node("Mul", {centred, centred}));
  return writer.node("Div",
                     {centred, writer.node("Sqrt", {writer.node("Add", {variance, writer.scalar(1e-6)})})});
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const std::string grey = node.standardise ? standardised(writer, values[0]) : values[0];
  const auto by_channel = [&](const auto& numbers) {
    return writer.floats({numbers.begin(), numbers.end()}, {1, 3, 1, 1});
  };
  return writer.node("Div", {writer.node("Sub", {grey, by_channel(node.mean)}), by_channel(node.deviation)});
}

}  // namespace

/// One grey channel in [0, 1] to three, of which channel c is (grey - mean[c]) / deviation[c].
/// `standardise` first takes off the image's mean and divides by sqrt(variance + 1e-6).
constinit const Operator colour{.name = "colour",
                                .fields = fields,
                                .shape = shape,
                                .flops = [](const Node&, const Shapes&) { return 2.0; },
                                .onnx = to_onnx};

}  // namespace consilium::network::op
