#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "network/builder.h"
#include "network/graph.h"

namespace consilium::network {
namespace {

constexpr std::array<std::string_view, 12> op_names{"input",        "colour",  "convolution", "batch_norm",
                                                    "relu",         "add",     "concatenate", "max_pool",
                                                    "average_pool", "flatten", "linear",      "dropout"};
static_assert(op_names.size() == static_cast<size_t>(Op::Dropout) + 1);

/// Passes `visit` the fields that matter for the node's kind, so that writing and reading cannot disagree.
void visit_fields(auto& node, auto& visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(node.op, node.name, node.inputs, node.shape.height, node.shape.width, node.shape.channels);
  auto& kernel = node.kernel;
  if (node.op == Op::Convolution || node.op == Op::MaxPool || node.op == Op::AveragePool)
    each(kernel.height, kernel.width, kernel.stride, kernel.top, kernel.left, kernel.bottom, kernel.right);
  if (node.op == Op::Convolution) each(node.groups, node.bias);
  if (node.op == Op::Linear) each(node.bias);
  if (node.op == Op::AveragePool) each(node.count_padding);
  if (node.op == Op::BatchNorm) each(node.epsilon, node.momentum);
  if (node.op == Op::Add) each(node.scale);
  if (node.op == Op::Dropout) each(node.rate);
  if (node.op == Op::Colour) {
    each(node.standardise);
    for (int c = 0; c < 3; ++c) each(node.mean[c], node.deviation[c]);
  }
}

/// A space follows every field. Names and lists start with their length, so a name may hold anything.
struct Writer {
  std::string text;

  void word(std::string_view word) { (text += word) += ' '; }
  void operator()(auto number) {
    std::array<char, 32> digits{};
    word({digits.data(), std::to_chars(digits.begin(), digits.end(), +number).ptr});
  }
  void operator()(Op op) { word(op_names[static_cast<size_t>(op)]); }
  void operator()(const std::string& name) {
    (*this)(name.size());
    word(name);
  }
  void operator()(const std::vector<int>& list) {
    (*this)(list.size());
    for (const int item : list) (*this)(item);
  }
};

void require(bool sound) {
  if (!sound) throw InputError("the description of a network is damaged");
}

struct Reader {
  std::string_view rest;

  std::string_view word(size_t length) {
    require(length < rest.size());
    const std::string_view word = rest.substr(0, length);
    rest.remove_prefix(length + 1);
    return word;
  }
  template <class Number>
  Number number() {
    const std::string_view digits = word(rest.find(' '));
    Number value{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    require(error == std::errc() && end == digits.end());
    return value;
  }
  void operator()(int& value) { value = number<int>(); }
  void operator()(float& value) { value = number<float>(); }
  void operator()(bool& value) { value = number<int>() != 0; }
  void operator()(std::string& name) { name = word(number<size_t>()); }
  void operator()(std::vector<int>& list) {
    for (auto left = number<size_t>(); left > 0; --left) list.push_back(number<int>());
  }
  void operator()(Op& op) {
    const auto* found = std::ranges::find(op_names, word(rest.find(' ')));
    require(found != op_names.end());
    op = static_cast<Op>(found - op_names.begin());
  }
};

bool all_exist(const Graph& graph, const std::vector<int>& nodes) {
  return std::ranges::all_of(nodes, [&](int node) { return node >= 0 && node < std::ssize(graph.nodes); });
}

}  // namespace

std::string describe(const Graph& graph) {
  Writer writer;
  writer(graph.outputs);
  for (const Node& node : graph.nodes) {
    writer.text += '\n';
    visit_fields(node, writer);
  }
  return std::move(writer.text);
}

Graph parse_graph(std::string_view text) {
  Reader reader{text};
  Graph graph;
  reader(graph.outputs);
  while (!reader.rest.empty()) {
    reader.word(0);
    Node node;
    visit_fields(node, reader);
    require(all_exist(graph, node.inputs) && node.shape == output_shape(graph, node));
    graph.nodes.push_back(std::move(node));
  }
  require(all_exist(graph, graph.outputs));
  return graph;
}

}  // namespace consilium::network
