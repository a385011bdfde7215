#include "network/pt2/programs.h"

#include <algorithm>
#include <set>

#include "network/operators/aten/program.h"

namespace consilium::network::pt2 {
namespace {

using Tensor = AtenCall::Tensor;

TensorType type_of(const Trace& trace, int x) {
  const Value& value = trace.values[x];
  TensorType type{value.holds, value.sizes};
  if (value.axis >= 0) type.sizes[value.axis] /= -trace.batch;
  return type;
}

TensorType permuted(const TensorType& type, const Order& order) {
  TensorType moved{type.holds};
  for (const int64_t axis : order) moved.sizes.push_back(type.sizes.at(axis));
  return moved;
}

struct ProgramWriter {
  Program program;
  int tensors = 0;

  /// Returns the first result.
  int add(AtenCall call) {
    const TensorType& type = call.results.at(0);
    const bool grows = std::ranges::any_of(type.sizes, [](int64_t length) { return length < 0; });
    if (call.base() == "reshape" || call.base() == "expand")
      call.set(call.base() == "reshape" ? "shape" : "size", grows ? AtenCall::Argument(type) : type.sizes);
    const int first = tensors;
    tensors += static_cast<int>(call.results.size());
    program.calls.push_back(std::move(call));
    return first;
  }

  int reshape(int x, const TensorType& type) {
    return add({"aten::reshape", {}, {{"self", Tensor{x}}}, {type}});
  }

  int permute(int x, const Order& order, const TensorType& type) {
    if (std::ranges::is_sorted(order)) return x;
    return add({"aten::permute", {}, {{"self", Tensor{x}}, {"dims", order}}, {type}});
  }
};

}  // namespace

Region::Region(const Trace& trace, const std::vector<int>& makers, const std::vector<Placed>& placed,
               int value)
    : trace_(trace), placed_(placed), value_(value) {
  std::set<int> seen, steps;
  for (std::vector<int> waiting{value}; !waiting.empty();) {
    const int x = waiting.back();
    waiting.pop_back();
    if (!seen.insert(x).second) continue;
    if (placed[x].node >= 0) {
      read_.push_back(x);
      if (std::ranges::count(inputs_, placed[x].node) == 0) inputs_.push_back(placed[x].node);
    } else if (makers[x] < 0) {
      stored_.push_back(x);
    } else if (steps.insert(makers[x]).second) {
      const std::vector<int> read = trace.steps[makers[x]].call.tensors();
      waiting.insert(waiting.end(), read.rbegin(), read.rend());
    }
  }
  steps_.assign(steps.begin(), steps.end());
}

Node Region::node(const std::string& name, const Order& order, Shape shape) const {
  ProgramWriter writer{{.path_length = static_cast<int>(name.size())}, static_cast<int>(inputs_.size())};
  std::map<int, int> tensor_of;
  for (const int x : stored_) {
    const Value& value = trace_.values[x];
    writer.program.parameters.push_back({value.stored, value.sizes, value.trains});
    tensor_of[x] = writer.tensors++;
  }
  for (const int x : read_) {
    const auto& [node, lies] = placed_[x];
    Order back(lies.size());
    for (size_t i = 0; i < lies.size(); ++i) back.at(lies[i]) = static_cast<int64_t>(i);
    const auto input = static_cast<int>(std::ranges::find(inputs_, node) - inputs_.begin());
    tensor_of[x] =
        writer.permute(writer.reshape(input, permuted(type_of(trace_, x), lies)), back, type_of(trace_, x));
  }
  for (const int index : steps_) {
    const Step& step = trace_.steps[index];
    AtenCall call = step.call;
    call.renumber([&](int x) { return tensor_of.at(x); });
    for (const int result : step.results) call.results.push_back(type_of(trace_, result));
    int next = writer.add(std::move(call));
    for (const int result : step.results) tensor_of.try_emplace(result, next++);
  }
  writer.reshape(writer.permute(tensor_of.at(value_), order, permuted(type_of(trace_, value_), order)),
                 {Holds::Real, {-1, shape.height, shape.width, shape.channels}});
  return {
      .op = &op::program, .name = name, .inputs = inputs_, .program = describe(std::move(writer.program))};
}

}  // namespace consilium::network::pt2
