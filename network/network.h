#pragma once

#include <string>
#include <vector>

#include "network/graph.h"

namespace consilium::network {

/// One path to features: a backbone, another member without its classifier, or a clinical input.
struct Trunk {
  std::string prefix;  ///< Before its parameters' names in the whole network. Empty for a lone backbone.
  /// One input and one output. It ends with the global pool or the flatten where the head's first step
  /// is one, so that a frozen trunk's features are small.
  Graph graph;
  int frozen = 1;  ///< How many leading nodes do not train. The input always counts.
};

struct Network {
  std::vector<Trunk> trunks;
  Graph head;  ///< An input for each trunk. Its last node is the Linear that gives the logits.
};

/// The whole network, from its inputs to the logits: the grey image if a trunk takes it, then the columns.
Graph join(const Network& network);

/// What trains. Its inputs are the outputs of `cut(trunk.graph, trunk.frozen).frozen prefix`, trunk after
/// trunk.
Graph trained_part(const Network& network);

}  // namespace consilium::network
