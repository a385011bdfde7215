#include <algorithm>
#include <charconv>

#include "network/graph.h"
#include "network/operators/operator.h"

namespace consilium::network {
namespace {

/// Passes `visit` the fields that matter for the node's operator, so that writing and reading cannot
/// disagree.
void visit_fields(Node& node, auto& visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(node.op, node.name, node.inputs, node.shape.height, node.shape.width, node.shape.channels);
  for (const auto fields : {node.op->fields, node.op->training_fields})
    for (const auto& field : fields(node)) std::visit([&](auto* value) { visit(*value); }, field);
}

/// A space follows every field. Names and lists start with their length, so a name may hold anything.
struct Writer {
  std::string text;

  void word(std::string_view word) { (text += word) += ' '; }
  void operator()(auto number) {
    std::array<char, 32> digits{};
    word({digits.data(), std::to_chars(digits.begin(), digits.end(), +number).ptr});
  }
  void operator()(const Operator* op) { word(op->name); }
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
  void operator()(const Operator*& op) { op = &find_operator(word(rest.find(' '))); }
};

bool all_exist(const Graph& graph, const std::vector<int>& nodes) {
  return std::ranges::all_of(nodes, [&](int node) { return node >= 0 && node < std::ssize(graph.nodes); });
}

}  // namespace

std::string describe(const Graph& graph) {
  Writer writer;
  writer(graph.outputs);
  for (Node node : graph.nodes) {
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
