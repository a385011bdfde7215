#include "network/operators/aten/onnx_call.h"

#include <algorithm>
#include <numeric>

#include "network/operators/aten/pure.h"

namespace consilium::network {
namespace {

std::string write_call(const OnnxCall& call) {
  for (const auto forms : {elementwise_forms(), axis_forms(), layer_forms()})
    for (const OnnxForm& form : forms)
      if (is_among(call.call.base(), form.names)) return form.write(call);
  call.require(false);
  return {};
}

}  // namespace

std::string OnnxCall::as(Holds holds, std::string_view key, double otherwise) const {
  const int index = call.tensor(key);
  if (index < 0) return cast(writer.scalar(call.number(key, otherwise)), Holds::Real, holds);
  return cast(values.at(index), types.at(index).holds, holds);
}

std::string OnnxCall::cast(const Value& x, Holds from, Holds to) const {
  constexpr int float32 = 1, int64 = 7, boolean = 9;
  if (from == to) return x;
  return writer.node("Cast", {x},
                     {{"to", to == Holds::Real    ? float32
                             : to == Holds::Whole ? int64
                                                  : boolean}});
}

std::string OnnxCall::reshape(const Value& x, Sizes to) const {
  for (int64_t& length : to) length = std::max<int64_t>(length, -1);
  return writer.node("Reshape", {x, writer.ints(to)});
}

std::string OnnxCall::expand(const Value& x) const {
  Sizes fixed = result().sizes, each(fixed.size());
  for (size_t i = 0; i < fixed.size(); ++i)
    if (fixed[i] < 0) each[i] = -std::exchange(fixed[i], 0);
  if (fixed == result().sizes) return writer.node("Expand", {x, writer.ints(fixed)});
  const Value growing =
      writer.node("Mul", {writer.node("Shape", {values[0]}, {{"end", 1}}), writer.ints(each)});
  return writer.node("Expand", {x, writer.node("Add", {growing, writer.ints(fixed)})});
}

std::string OnnxCall::slice(const Value& x, int axis, int64_t begin, int64_t end, int64_t step) const {
  return writer.node("Slice",
                     {x, writer.ints({begin}), writer.ints({end}), writer.ints({axis}), writer.ints({step})});
}

std::string OnnxCall::transposed(const Value& x, size_t rank) const {
  require(rank >= 2);
  Sizes order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 1], order[rank - 2]);
  return writer.node("Transpose", {x}, {{"perm", order}});
}

void OnnxCall::require(bool expressible) const {
  if (!expressible) throw InputError("--onnx has no form for its use of the operator " + call.name);
}

std::string write_program(onnx::Writer& writer, const Program& program, const Shapes& inputs,
                          OnnxValues values) {
  const std::vector<TensorType> types = types_of(program, inputs);
  std::vector<bool> read(types.size());
  read.back() = true;
  for (const AtenCall& call : program.calls)
    for (const int index : call.tensors()) read.at(index) = true;
  for (const AtenCall& call : program.calls) {
    for (size_t part = 0; part < call.results.size(); ++part)
      values.push_back(read[values.size()] ? write_call({writer, call, values, types, part}) : "");
  }
  return values.back();
}

}  // namespace consilium::network
