#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "base/error.h"
#include "network/operators/aten/call.h"
#include "network/operators/node.h"

namespace consilium::network {

namespace onnx {
class Writer;
}

/// Thrown when a layer would have no output.
struct MapTooSmall : InputError {
  using InputError::InputError;
};

/// Those of a node's inputs.
using Shapes = std::vector<Shape>;

/// Settings of one node.
using Fields = std::vector<std::variant<int*, float*, bool*, std::string*>>;

struct ParameterSpec {
  std::string name;             ///< After the node's name and a dot. Empty: the node's name is its own.
  std::vector<int64_t> shape;   ///< As PyTorch holds it.
  float centre = 0, bound = 0;  ///< Training from scratch starts uniform within centre ± bound.
  bool trains = true;           ///< Only an operator that runs through ATen may say no.
  /// If not negative, `name` is a whole path, in place of that many last letters of the node's name. Nodes
  /// that so name the same parameter share it.
  int replaces = -1;
};
using ParameterSpecs = std::vector<ParameterSpec>;

/// The names of ONNX values: a node's inputs, then its parameters.
using OnnxValues = std::vector<std::string>;

/// An operator in ATen's terms. Inputs are [images, height, width, channels], and so is the last call's
/// result. The calls treat each image on its own, draw nothing at random, never wait for the device, and are
/// finite on the zeros that fill up a batch. Those that read no image run in float32.
struct AtenForm {
  std::vector<AtenCall> calls;
  bool in_float32 = false;  ///< Whatever the precision of the other layers, as autocast does for norms.
};

/// All that the program knows about one kind of node.
struct Operator {
  std::string_view name;  ///< In a graph's text, and so in model files and fit keys.
  int least_inputs = 1, most_inputs = 1;
  /// The settings that decide what a trained node computes. They are its text, and make two nodes equal.
  Fields (*fields)(Node&) = [](Node&) { return Fields{}; };
  /// Those that only training reads. They follow in the text.
  Fields (*training_fields)(Node&) = [](Node&) { return Fields{}; };
  /// Of the output. Inputs or settings that do not fit are an InputError.
  Shape (*shape)(const Node&, const Shapes&) = [](const Node&, const Shapes& in) { return in[0]; };
  ParameterSpecs (*parameters)(const Node&, const Shapes&) = [](const Node&, const Shapes&) {
    return ParameterSpecs{};
  };
  /// Floating-point operations for each value of the output.
  double (*flops)(const Node&, const Shapes&) = [](const Node&, const Shapes&) { return 0.0; };
  /// False where the engine mostly writes the output into another node's memory.
  bool takes_memory = true;
  /// Writes the node as it runs at inference, and returns its output. Maps are [images, channels, height,
  /// width]. Null only for an input.
  std::string (*onnx)(onnx::Writer&, const Node&, const OnnxValues&) = nullptr;
  /// Null where the engine has a kernel of its own.
  AtenForm (*aten)(const Node&) = nullptr;
};

/// The table.
std::span<const Operator* const> operators();
/// An unknown name is an InputError that lists the known ones.
const Operator& find_operator(std::string_view name);

/// Whether two nodes, once trained, compute the same from equal inputs and weights.
bool compute_the_same(const Node& first, const Node& second);

/// For Operator::shape. Throws the InputError unless `sound`.
void require_fit(bool sound, const Node& node);
/// For Operator::shape. Refuses an empty or a vast map.
Shape checked_shape(const Node& node, int64_t height, int64_t width, int64_t channels);

}  // namespace consilium::network
