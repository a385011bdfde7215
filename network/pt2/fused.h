#pragma once

#include "network/pt2/orders.h"

namespace consilium::network::pt2 {

/// A step, at times with some before it, as one of the operators that the engine has stages for.
struct Fused {
  /// What the operator needs of its operands' shapes, beyond their order.
  enum class Needs {
    Nothing,   ///< Any order too.
    Channels,  ///< Those of the order's last axis. Later operands have the first one's height and width.
    Map,       ///< All of shape_in().
  };

  Node node;  ///< Without inputs. An average pool with a kernel of no height covers its map.
  std::vector<int> operands;
  Needs needs = Needs::Nothing;
  Order order;         ///< Of the operands.
  Order result_order;  ///< Empty: the same.
};

/// For each step, its fused form if it has one.
std::vector<std::optional<Fused>> find_fused(const Trace& trace, const std::vector<Order>& likely);

}  // namespace consilium::network::pt2
