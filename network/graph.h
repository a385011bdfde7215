#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "network/operators/node.h"

namespace consilium::network {

/// A network as data, for one image size. Nodes stand in an order in which they can run.
/// The input nodes, in their order, are the graph's arguments.
struct Graph {
  std::vector<Node> nodes;
  std::vector<int> outputs;
};

struct Parameter {
  std::string name;
  std::vector<int64_t> shape;  ///< As PyTorch holds it.
};

std::vector<Shape> input_shapes(const Graph& graph, const Node& node);
/// The shape that `node` gives, from those of its inputs in `graph`. Inputs that do not fit are an
/// InputError.
Shape output_shape(const Graph& graph, const Node& node);

/// A node's tensors, in its operator's order.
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
