#pragma once

#include "network/onnx/writer.h"
#include "network/operators/aten/program.h"

namespace consilium::network {

/// One call of a program while it is written as ONNX nodes. Arguments go by their names in ATen's schema.
struct OnnxCall {
  using Value = std::string;

  onnx::Writer& writer;
  const AtenCall& call;
  const OnnxValues& values;
  const std::vector<TensorType>& types;
  size_t part = 0;  ///< Which of the results is wanted.

  const TensorType& result() const { return call.results.at(part); }
  const Sizes& sizes(std::string_view key) const { return types.at(call.tensor(key)).sizes; }
  /// Of the first argument.
  const Sizes& sizes() const { return sizes(call.named.at(0).name); }
  int axis(int64_t otherwise = 0) const { return axis_of(call.whole("dim", otherwise), sizes().size()); }

  /// A tensor or a number, as a tensor that holds `holds`.
  Value as(Holds holds, std::string_view key, double otherwise = 0) const;
  /// The same with the result's type.
  Value operator[](std::string_view key) const { return as(result().holds, key); }
  Value first() const { return (*this)[call.named.at(0).name]; }
  Value cast(const Value& x, Holds from, Holds to) const;
  /// A constant of the result's type.
  Value number(double value) const { return cast(writer.scalar(value), Holds::Real, result().holds); }

  Value operator()(const std::string& op, const OnnxValues& inputs,
                   const std::vector<onnx::Attribute>& attributes = {}) const {
    return writer.node(op, inputs, attributes);
  }
  Value reshape(const Value& x, Sizes to) const;
  /// To the result's sizes, by broadcasting.
  Value expand(const Value& x) const;
  Value slice(const Value& x, int axis, int64_t begin, int64_t end, int64_t step = 1) const;
  /// `axes` stay, with length 1.
  Value mean(const Value& x, const Sizes& axes) const { return (*this)("ReduceMean", {x}, {{"axes", axes}}); }
  /// Swaps the last two axes.
  Value transposed(const Value& x, size_t rank) const;

  /// Throws the InputError that names the operator, unless `expressible`.
  void require(bool expressible) const;
};

struct OnnxForm {
  std::string_view names;  ///< Of ATen operators, parted by blanks.
  std::string (*write)(const OnnxCall&);
};

/// Those of operators that treat each element alone, of those that move or reduce, and of layers.
std::span<const OnnxForm> elementwise_forms();
std::span<const OnnxForm> axis_forms();
std::span<const OnnxForm> layer_forms();

}  // namespace consilium::network
