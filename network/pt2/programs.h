#pragma once

#include "network/pt2/orders.h"

namespace consilium::network::pt2 {

/// A value that is a node's output, seen with its own axes.
struct Placed {
  int node = -1;
  Order order;
};

/// The steps that compute `value` from values that are placed already.
class Region {
 public:
  Region(const Trace& trace, const std::vector<int>& makers, const std::vector<Placed>& placed, int value);

  /// The nodes that it reads.
  const std::vector<int>& inputs() const { return inputs_; }
  size_t size() const { return steps_.size(); }

  /// A node of op::program that gives the value in `order` and `shape`.
  Node node(const std::string& name, const Order& order, Shape shape) const;

 private:
  const Trace& trace_;
  const std::vector<Placed>& placed_;
  int value_;
  std::vector<int> inputs_, read_, stored_, steps_;
};

}  // namespace consilium::network::pt2
