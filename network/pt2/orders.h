#pragma once

#include "network/pt2/trace.h"

/// How values lie in memory. The engine keeps each as [images, height, width, channels], whatever its axes.
namespace consilium::network::pt2 {

/// A value's axes from the slowest to the fastest. The first is that of the images.
using Order = Sizes;

/// As the axes are numbered.
Order plain_order(const Value& value);
Order with_last(Order order, int axis);
/// Whether two orders lay the value out alike, as they do if only axes of length 1 differ.
bool lie_alike(const Value& value, const Order& first, const Order& second);

/// For a reshape or a permute of a value in `order`: the order of its result in the same memory, if any.
std::optional<Order> order_of_view(const Trace& trace, const Step& step, const Order& order);

/// For each value that depends on the images, the order in which LibTorch will most likely leave it.
std::vector<Order> likely_orders(const Trace& trace);

/// The last axis gives the channels and the one before it the width.
Shape shape_in(const Trace& trace, int value, const Order& order);

}  // namespace consilium::network::pt2
