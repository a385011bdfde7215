#pragma once

#include <optional>
#include <string>
#include <vector>

#include "network/graph.h"
#include "network/pt2/archive.h"
#include "network/tensors/array_formats.h"

/// An exported graph on its way to a Graph. The functions below run in their order, and throw Unreadable.
namespace consilium::network::pt2 {

struct Value {
  Holds holds = Holds::Real;
  Sizes sizes;         ///< For the trace's batch.
  std::string stored;  ///< The name of a parameter, buffer or constant.
  bool trains = false;

  // From follow_images().
  int axis = -1;       ///< The one that runs over the images, if the value depends on them.
  int64_t outer = 1;   ///< That axis is outer x images x inner.
  bool tiled = false;  ///< A constant, repeated for each image.

  int rank() const { return static_cast<int>(sizes.size()); }
};

struct Step {
  AtenCall call;  ///< With named arguments. Its tensors are places in Trace::values.
  std::vector<int> results;
  std::string module;    ///< The path of the module that made the call.
  std::string exported;  ///< The operator's name in the file.
  int new_axis = -1;     ///< Of a reshape that only inserts one.

  /// The first argument.
  int self() const { return call.tensor(call.named.at(0).name); }
  /// Says that the network cannot be used, since this step `does` so.
  Unreadable refusal(const std::string& does) const;
};

struct Trace {
  std::vector<Value> values;
  std::vector<Step> steps;
  int image = 0, output = 0;  ///< The image has three colours, of which the first step may take one.
  int channels = 3;           ///< That the network takes.
  int64_t batch = 1;

  int add(Value value);
  /// Adds a step that serves `cause`, and returns its result.
  int emit(const Step& cause, const std::string& name, std::vector<AtenCall::Named> arguments, Value result);
  /// These do so for operators that many steps need.
  int reshape(const Step& cause, int x, const Sizes& sizes);
  int slice(const Step& cause, int x, int axis, int64_t length);
  int cast(const Step& cause, int x, Holds holds);

  /// For each value, the step that makes it, or -1.
  std::vector<int> makers() const;
};

/// The height and width that the file was exported for. 0 for one that may vary.
std::array<int, 2> fixed_size(const Archive& archive);

Trace read_trace(const Archive& archive, int height, int width);

/// Leaves no step that writes into a tensor.
void remove_writes(Trace& trace);

/// Leaves only steps that lead to the output, and only the operators of network/operators/aten/pure.h,
/// "dropout" and "drop_path". None of them depends on the mode in which the network was exported.
void simplify(Trace& trace);

/// Finds each value's axis of images, and so frees the trace from its batch. Refuses steps that mix images.
void follow_images(Trace& trace);

/// From the grey image, through `colour`, to the last map, row of tokens or features.
Graph to_graph(const Trace& trace, const Node& colour);

}  // namespace consilium::network::pt2
