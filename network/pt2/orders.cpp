#include "network/pt2/orders.h"

#include <algorithm>
#include <numeric>

#include "network/operators/aten/pure.h"
#include "network/operators/operator.h"

namespace consilium::network::pt2 {
namespace {

/// With twice the images, so that their axis is never of length 1.
Sizes doubled(const Value& value) {
  Sizes sizes = value.sizes;
  sizes.at(value.axis) *= 2;
  return sizes;
}

Order with_first(Order order, int axis) {
  std::ranges::stable_partition(order, [&](int64_t each) { return each == axis; });
  return order;
}

/// The strides of `to` in the memory of `from`, as for PyTorch's view(). Empty if there are none.
Sizes view_strides(const Value& from, const Order& order, const Value& to) {
  const Sizes old_sizes = doubled(from), sizes = doubled(to);
  Sizes old_strides(order.size()), strides(sizes.size());
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0; stride *= old_sizes[order[i]]) old_strides[order[i]] = stride;
  int old_axis = from.rank();
  int64_t left = 1;  // Of the run of old axes that lie one inside the other.
  stride = 1;
  for (int axis = to.rank() - 1; axis >= 0; --axis) {
    while (left % sizes[axis] != 0) {
      if (--old_axis < 0) return {};
      if (old_sizes[old_axis] == 1) continue;
      if (left == 1) stride = old_strides[old_axis];
      if (old_strides[old_axis] != stride * left) return {};
      left *= old_sizes[old_axis];
    }
    strides[axis] = stride;
    stride *= sizes[axis];
    left /= sizes[axis];
  }
  return strides;
}

Order likely_order(const Trace& trace, const Step& step, const std::vector<Order>& known) {
  const Value& made = trace.values[step.results[0]];
  const std::string_view name = step.call.base();
  if (is_among(name, "permute reshape"))
    return order_of_view(trace, step, known[step.self()]).value_or(plain_order(made));
  if (made.rank() == 4 && made.axis == 0 && name == "convolution") return {0, 2, 3, 1};
  if (made.rank() == 4 && made.axis == 0 && name == "scaled_dot_product_attention") return {0, 2, 1, 3};
  if (is_among(name, "layer_norm linear")) return with_last(known[step.self()], made.rank() - 1);
  if (is_among(name, "einsum matmul softmax")) return plain_order(made);
  const Value* largest = nullptr;
  for (const int x : step.call.tensors()) {
    const Value& read = trace.values[x];
    if (read.axis != made.axis || read.rank() != made.rank() || read.tiled) continue;
    if (!largest || count_of(read.sizes) > count_of(largest->sizes)) largest = &read;
  }
  return largest ? known[largest - trace.values.data()] : plain_order(made);
}

}  // namespace

Order plain_order(const Value& value) {
  Order order(value.rank());
  std::iota(order.begin(), order.end(), 0);
  return with_first(order, value.axis);
}

Order with_last(Order order, int axis) {
  std::ranges::stable_partition(order, [&](int64_t each) { return each != axis; });
  return order;
}

bool lie_alike(const Value& value, const Order& first, const Order& second) {
  const auto longer = [sizes = doubled(value)](Order order) {
    std::erase_if(order, [&](int64_t axis) { return sizes.at(axis) == 1; });
    return order;
  };
  return longer(first) == longer(second);
}

std::optional<Order> order_of_view(const Trace& trace, const Step& step, const Order& order) {
  const Value &from = trace.values[step.self()], &to = trace.values[step.results[0]];
  if (from.axis < 0 || from.outer != 1 || to.outer != 1) return {};
  if (step.call.base() == "permute") {
    const Sizes moved = step.call.list("dims");
    Order result = order;
    for (int64_t& axis : result) axis = std::ranges::find(moved, axis) - moved.begin();
    return result;
  }
  const Sizes strides = view_strides(from, order, to);
  if (strides.empty()) return {};
  Order result = plain_order(to);
  std::ranges::stable_sort(result, std::greater{}, [&](int64_t axis) { return strides[axis]; });
  return lie_alike(to, result, with_first(result, to.axis)) ? std::optional(with_first(result, to.axis))
                                                            : std::nullopt;
}

std::vector<Order> likely_orders(const Trace& trace) {
  std::vector<Order> orders(trace.values.size());
  orders[trace.image] = {0, 2, 3, 1};
  for (const Step& step : trace.steps) {
    const Value& first = trace.values[step.results[0]];
    if (first.axis < 0) continue;
    const Order order = likely_order(trace, step, orders);
    for (const int x : step.results)
      orders[x] = trace.values[x].rank() == first.rank() ? order : plain_order(trace.values[x]);
  }
  return orders;
}

Shape shape_in(const Trace& trace, int value, const Order& order) {
  Sizes sizes{1, 1};
  for (const int64_t axis : order) sizes.push_back(trace.values[value].sizes.at(axis));
  sizes.at(2) /= trace.batch;
  return checked_shape({}, count_of({sizes.begin(), sizes.end() - 2}), sizes.end()[-2], sizes.back());
}

}  // namespace consilium::network::pt2
