#include "network/operators/aten/program.h"

#include <algorithm>
#include <climits>

#include "network/onnx/writer.h"
#include "network/operators/aten/pure.h"

namespace consilium::network::op {
namespace {

/// A model file may come from anywhere, so this is also where its calls are found harmless.
Shape shape(const Node& node, const Shapes& in) {
  const Program program = parse_program(node.program);
  require_fit(program.path_length >= 0 && program.path_length <= std::ssize(node.name), node);
  size_t known = in.size() + program.parameters.size();
  for (const AtenCall& call : program.calls) {
    if (!reach_of(call))
      throw InputError("the layer '" + node.name + "' calls " + call.name + ", which is not supported");
    require_fit(
        !call.results.empty() && std::ranges::all_of(call.tensors(), [&](int x) { return x < known; }), node);
    known += call.results.size();
  }
  const Sizes last = types_of(program, in).back().sizes;
  require_fit(last.size() == 4 && last[0] == -1, node);
  return checked_shape(node, last[1], last[2], last[3]);
}

ParameterSpecs parameters(const Node& node, const Shapes& /*in*/) {
  const Program program = parse_parameters(node.program);
  ParameterSpecs specs;
  for (const auto& [name, sizes, trains] : program.parameters)
    specs.push_back({.name = name, .shape = sizes, .trains = trains, .replaces = program.path_length});
  return specs;
}

/// For each value of the call's result.
double flops_of(const AtenCall& call, const std::vector<TensorType>& types) {
  const auto sizes = [&](const char* key) -> const Sizes& { return types.at(call.tensor(key)).sizes; };
  if (is_among(call.base(), "convolution linear") && !sizes("weight").empty())
    return 2.0 * count_of(sizes("weight")) / std::max<int64_t>(sizes("weight")[0], 1);
  if (call.base() == "matmul" && !sizes("self").empty()) return 2.0 * std::abs(sizes("self").back());
  if (reach_of(call) == Reach::Attention) return 4.0 * sizes("key").at(sizes("key").size() - 2);
  return is_among(call.base(), "expand permute reshape select slice split_with_sizes unbind") ? 0 : 4;
}

double flops(const Node& node, const Shapes& in) {
  const Program program = parse_program(node.program);
  const std::vector<TensorType> types = types_of(program, in);
  double total = 0;
  for (const AtenCall& call : program.calls) {
    const Sizes& sizes = call.results[0].sizes;
    if (std::ranges::any_of(sizes, [](int64_t length) { return length < 0; }))
      total += flops_of(call, types) * count_of(sizes);
  }
  return total / node.shape.size();
}

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const Program program = parse_program(node.program);
  OnnxValues operands = values;
  for (size_t i = 0; i < node.inputs.size(); ++i)
    operands[i] = writer.node("Transpose", {values[i]}, {{"perm", onnx::Ints{0, 2, 3, 1}}});
  const std::string last = write_program(writer, program, Shapes(node.inputs.size()), operands);
  return writer.node("Transpose", {last}, {{"perm", onnx::Ints{0, 3, 1, 2}}});
}

}  // namespace

/// Any pure ATen calls, as the text of a Program. Its first call on each input is a reshape.
constinit const Operator program{
    .name = "program",
    .most_inputs = INT_MAX,
    .fields = [](Node& node) { return Fields{&node.program}; },
    .shape = shape,
    .parameters = parameters,
    .flops = flops,
    .onnx = to_onnx,
    .aten = [](const Node& node) { return AtenForm{parse_program(node.program).calls}; }};

}  // namespace consilium::network::op
