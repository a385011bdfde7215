#pragma once

#include "network/operators/operator.h"

namespace consilium::network {

/// What a node of op::program does: the part of an exported network between two fused stages.
struct Program {
  struct Stored {
    std::string name;  ///< In the exported module.
    Sizes shape;
    bool trains = true;
    void words(const auto& visit) { visit(name, shape, trains); }
  };

  int path_length = 0;  ///< The node's name ends with so many letters of its path in the exported module.
  std::vector<Stored> parameters;
  std::vector<AtenCall> calls;  ///< With named arguments only, and all their results.
};

/// For Node::program.
std::string describe(Program program);
/// Empty text is the program that passes its input on. Damaged text is an InputError.
Program parse_program(std::string_view text);
/// Quicker, as it leaves the calls out.
Program parse_parameters(std::string_view text);

/// Of every tensor that the calls can name. Inputs are [images, height, width, channels].
std::vector<TensorType> types_of(const Program& program, const Shapes& inputs);

/// `values` names the program's inputs and parameters. Returns its last result.
/// A call that ONNX cannot hold is an InputError that names its operator.
std::string write_program(onnx::Writer& writer, const Program& program, const Shapes& inputs,
                          OnnxValues values);

}  // namespace consilium::network
