#include <algorithm>
#include <cmath>

#include "network/builder.h"
#include "network/operators/aten/pure.h"
#include "network/operators/words.h"
#include "network/pt2/fused.h"
#include "network/pt2/programs.h"

namespace consilium::network::pt2 {
namespace {

using enum Fused::Needs;

/// Of the network's result. A map's sides are the two neighbouring axes that have the image's proportions.
Order output_order(const Trace& trace) {
  const Sizes &image = trace.values[trace.image].sizes, &sizes = trace.values[trace.output].sizes;
  const auto misfit = [&](int rows) {
    return std::abs(std::log(1.0 * sizes[rows] / sizes[rows + 1] * image[3] / image[2]));
  };
  return sizes.size() == 4 && misfit(2) <= misfit(1) ? Order{0, 2, 3, 1}
                                                     : plain_order(trace.values[trace.output]);
}

/// Steps without a fused form become programs, as few as can be: one ends where a fused step or several
/// programs read a value. One that uses parameters also ends with its module, so that `freeze` can cut there.
class GraphMaker {
 public:
  explicit GraphMaker(const Trace& trace)
      : trace_(trace),
        makers_(trace.makers()),
        likely_(likely_orders(trace)),
        fused_(find_fused(trace, likely_)),
        uses_(trace.values.size()),
        placed_(trace.values.size()) {}

  Graph make(Node colour) {
    find_uses();
    const Shape image = shape_in(trace_, trace_.image, likely_[trace_.image]);
    colour.inputs = {add({.shape = {image.height, image.width, 1}})};
    placed_[trace_.image] = {add(std::move(colour)), likely_[trace_.image]};
    for (size_t index = 0; index < trace_.steps.size(); ++index) add_step(trace_.steps[index], fused_[index]);
    return net_.finish({operand(trace_.output, output_order(trace_), Channels, {}, "")});
  }

 private:
  static constexpr int nobody = -1, several = -2;
  struct Use {
    int program = nobody;  ///< The value with which the program that reads it ends.
    bool is_node = false;  ///< A program ends with it, unless it is fused or a view of a node.
    bool has_weights = false;
    Order order;  ///< In which a fused step wants it.

    void read_by(int reader) { program = program == nobody || program == reader ? reader : several; }
  };

  /// Whether each program that needs the step's results computes them itself: they cost nothing, or no node
  /// could hold them.
  bool is_repeated(const Step& step) const {
    const Value& made = trace_.values[step.results[0]];
    return made.axis < 0 || made.tiled || made.outer != 1 || made.holds != Holds::Real ||
           step.results.size() > 1 || is_among(step.call.base(), "expand select slice unfold");
  }

  bool reads_weights(const Step& step) const {
    return std::ranges::any_of(step.call.tensors(), [&](int x) { return uses_[x].has_weights; });
  }

  void want(int x, const Order& order) {
    uses_[x].is_node = true;
    if (!order.empty()) uses_[x].order = order;
  }

  void find_uses() {
    for (size_t x = 0; x < uses_.size(); ++x) uses_[x].has_weights = trace_.values[x].trains;
    for (const Step& step : trace_.steps)
      for (const int x : step.results) uses_[x].has_weights = is_repeated(step) && reads_weights(step);
    want(trace_.output, output_order(trace_));
    for (size_t index = trace_.steps.size(); index-- > 0;) {
      const Step& step = trace_.steps[index];
      if (const std::optional<Fused>& fused = fused_[index]) {
        for (const int x : fused->operands) want(x, fused->order);
        continue;
      }
      Use all;
      for (const int x : step.results) {
        Use& use = uses_[x];
        if (use.program != nobody && !is_repeated(step))
          use.is_node |= use.program == several ||
                         (reads_weights(step) && step.module != trace_.steps[makers_[use.program]].module);
        if (use.is_node || use.program != nobody) all.read_by(use.is_node ? x : use.program);
      }
      for (const int x : step.call.tensors())
        if (all.program != nobody) uses_[x].read_by(all.program);
    }
  }

  int add(Node node) {
    int depth = 0;
    for (const int input : node.inputs) depth = std::max(depth, depths_[input] + 1);
    depths_.push_back(depth);
    return net_.layer(std::move(node));
  }

  int add_program(int x, const Order& order, std::optional<Shape> shape, const std::string& name) {
    const Region region(trace_, makers_, placed_, x);
    calls_ += region.size();
    if (calls_ > 1'000'000) throw Unreadable("its graph is too large");
    if (!shape) {
      // Tokens stay on the grid that they came from.
      shape = shape_in(trace_, x, order);
      for (const int input : region.inputs()) {
        const Shape grid = net_.shape(input);
        if (shape->height == 1 && grid.height * grid.width == shape->width)
          shape = {grid.height, grid.width, shape->channels};
      }
    }
    return add(region.node(name, order, *shape));
  }

  /// A node that holds `x` as a fused step needs it. `first` is the shape of that step's first operand.
  int operand(int x, const Order& order, Fused::Needs needs, std::optional<Shape> first,
              const std::string& name) {
    const Placed& placed = placed_[x];
    require_sound(placed.node >= 0);
    if (needs == Nothing) return placed.node;
    const Shape now = net_.shape(placed.node), plain = shape_in(trace_, x, order);
    std::optional<Shape> wanted;
    if (needs == Map) wanted = plain;
    if (needs == Channels && first) wanted = {first->height, first->width, plain.channels};
    const bool fits = wanted ? now == *wanted : now.channels == plain.channels;
    if (fits && lie_alike(trace_.values[x], placed.order, order)) return placed.node;
    return add_program(x, order, wanted, name);
  }

  void add_fused(const Step& step, const Fused& fused) {
    Node node = fused.node;
    std::optional<Shape> first;
    for (const int x : fused.operands) {
      node.inputs.push_back(operand(x, fused.order, fused.needs, first, node.name));
      first = net_.shape(node.inputs[0]);
    }
    if (node.kernel.height == 0 && node.is(op::average_pool)) node.kernel = net_.whole(node.inputs[0]);
    // A sum's first input is its branch, and the second its shortcut.
    if (node.is(op::add) && depths_[node.inputs[0]] < depths_[node.inputs[1]])
      std::ranges::reverse(node.inputs);
    const int x = step.results[0], made = add(std::move(node));
    const Order& order = !fused.result_order.empty() ? fused.result_order
                         : fused.order.empty()       ? placed_[fused.operands[0]].order
                                                     : fused.order;
    require_sound(std::ssize(order) == trace_.values[x].rank() && order[0] == trace_.values[x].axis &&
                  net_.shape(made).size() * trace_.batch == count_of(trace_.values[x].sizes));
    placed_[x] = {made, order};
  }

  void add_step(const Step& step, const std::optional<Fused>& fused) {
    if (fused) return add_fused(step, *fused);
    if (is_among(step.call.base(), "permute reshape") && placed_[step.self()].node >= 0) {
      const Placed& from = placed_[step.self()];
      if (const auto order = order_of_view(trace_, step, from.order))
        placed_[step.results[0]] = {from.node, *order};
    }
    for (const int x : step.results) {
      if (!uses_[x].is_node || placed_[x].node >= 0) continue;
      const Order order = uses_[x].order.empty() ? likely_[x] : uses_[x].order;
      const int node = add_program(x, order, {}, step.module);
      placed_[x] = {node, order};
    }
  }

  const Trace& trace_;
  std::vector<int> makers_;
  std::vector<Order> likely_;
  std::vector<std::optional<Fused>> fused_;
  std::vector<Use> uses_;
  std::vector<Placed> placed_;
  Builder net_;
  std::vector<int> depths_;  ///< For each node, its longest way from the image.
  size_t calls_ = 0;
};

}  // namespace

Graph to_graph(const Trace& trace, const Node& colour) { return GraphMaker(trace).make(colour); }

}  // namespace consilium::network::pt2
