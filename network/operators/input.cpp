#include "network/operators/operator.h"

namespace consilium::network::op {

/// An argument of the graph.
constinit const Operator input{
    .name = "input", .least_inputs = 0, .most_inputs = 0, .shape = [](const Node& node, const Shapes&) {
      return checked_shape(node, node.shape.height, node.shape.width, node.shape.channels);
    }};

}  // namespace consilium::network::op
