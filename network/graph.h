#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace consilium::network {

enum class Op {
  Input,
  Colour,  ///< One grey channel in [0, 1] to three normalised channels.
  Convolution,
  BatchNorm,
  Relu,
  Add,  ///< inputs[0] * scale + inputs[1].
  Concatenate,
  MaxPool,      ///< Padding never wins.
  AveragePool,  ///< A global pool is one whose kernel covers the map.
  Flatten,      ///< To 1 x 1 x (height * width * channels), channels varying fastest.
  Linear,       ///< On a 1 x 1 map.
  Dropout,
};

/// The shape of one image's values at a node.
struct Shape {
  int height = 1, width = 1, channels = 1;
  int64_t size() const { return int64_t{height} * width * channels; }
  bool operator==(const Shape&) const = default;
};

/// How a convolution or a pool slides. A pool's padding may be negative, which crops.
struct Kernel {
  int height = 1, width = 1, stride = 1;
  int top = 0, left = 0, bottom = 0, right = 0;
  bool operator==(const Kernel&) const = default;
};

struct Node {
  Op op = Op::Input;
  /// timm's module path. Parameters are named `<name>.weight` and so on. Need not be unique for a node
  /// without parameters, but lies under the module that holds it, so that layers can be named by prefix.
  std::string name;
  std::vector<int> inputs;  ///< Earlier nodes.
  Shape shape;              ///< Of the output.

  Kernel kernel;              ///< Convolution and pools.
  int groups = 1;             ///< Convolution.
  bool bias = false;          ///< Convolution and Linear.
  bool count_padding = true;  ///< AveragePool: whether padding counts in the divisor.
  float epsilon = 1e-5F;      ///< BatchNorm.
  float momentum = 0.1F;      ///< BatchNorm, as PyTorch defines it.
  float scale = 1;            ///< Add.
  float rate = 0;             ///< Dropout.
  bool standardise = false;  ///< Colour: first take off the image's mean and divide by sqrt(variance + 1e-6).
  std::array<float, 3> mean{};  ///< Colour: channel c is (grey - mean[c]) / deviation[c].
  std::array<float, 3> deviation{1, 1, 1};
};

/// A network as data, for one image size. Nodes stand in an order in which they can run.
/// The Input nodes, in their order, are the graph's arguments.
struct Graph {
  std::vector<Node> nodes;
  std::vector<int> outputs;
};

struct Parameter {
  std::string name;
  std::vector<int64_t> shape;  ///< As PyTorch holds it.
};

/// A node's tensors: weight, then bias if any; for BatchNorm weight, bias, running_mean, running_var.
std::vector<Parameter> parameters_of(const Graph& graph, const Node& node);
/// Those of every node, in order.
std::vector<Parameter> parameters_of(const Graph& graph);

/// Floating-point operations of one image's forward pass.
double forward_flops(const Graph& graph);

/// One line a node, with all that decides what the graph computes. Equal graphs give equal text.
std::string describe(const Graph& graph);
/// The inverse of describe(). Text that is no sound graph is an InputError.
Graph parse_graph(std::string_view text);

/// The last node named `layer` or lying under it ("layer4.0" covers "layer4.0.conv1").
/// An unknown layer is an InputError that suggests the nearest.
int find_layer(const Graph& graph, const std::string& layer);

/// The graph in two parts. `frozen_prefix` holds the first `count` nodes, and `back` takes `frozen_prefix`'s
/// outputs as its inputs: every value that crosses the cut, in node order. Either part may be inputs alone.
struct Cut {
  Graph frozen_prefix, back;
};
Cut cut(const Graph& graph, int count);

/// Adds `part` to `whole`, with its inputs bound to the nodes `arguments` and `prefix` before every name.
/// Returns where its outputs now stand.
std::vector<int> append(Graph& whole, const Graph& part, const std::vector<int>& arguments,
                        const std::string& prefix);

}  // namespace consilium::network
