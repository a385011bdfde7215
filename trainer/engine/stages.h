#pragma once

#include <vector>

#include "network/graph.h"
#include "trainer/kernels/activations.h"

namespace consilium::trainer {

/// Nodes that run as one: a layer, and the batch norm or layer scale, add and activation that alone use its
/// output. All numbers are places in the graph, and -1 is none.
struct Stage {
  int layer = -1;  ///< None where the stage starts with its batch norm, add or ReLU.
  std::vector<int> inputs;
  int colour = -1;  ///< A Colour node that the convolution takes in, so that its input is the grey image.
  int norm = -1;
  int layer_scale = -1;                                        ///< Only after a layer with a bias.
  kernels::Activation activation = kernels::Activation::none;  ///< Ends the stage.
  float gain = 1;                                              ///< Before the residual is added.
  int residual = -1;
  bool relu = false;
  int output = 0;

  /// Concatenate: its output is the first channels of a buffer this wide, which later stages fill further.
  int room = 0;
  bool extends = false;  ///< Concatenate: the first input already lies in that buffer.

  std::vector<int> last_uses;  ///< Values that no later stage reads and that are no outputs.
};

/// In an order in which they can run. `keep_colour` leaves Colour nodes as stages of their own.
std::vector<Stage> fuse(const network::Graph& graph, bool keep_colour = false);

std::vector<int> input_nodes(const network::Graph& graph);

/// Whether the stage's layer is a Convolution or a Linear.
bool has_weights(const network::Graph& graph, const Stage& stage);

/// Whether the stage is one node whose operator has an ATen form.
bool runs_through_aten(const network::Graph& graph, const Stage& stage);

}  // namespace consilium::trainer
