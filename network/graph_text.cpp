#include <algorithm>

#include "network/graph.h"
#include "network/operators/operator.h"
#include "network/operators/words.h"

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

struct Writer : WordWriter {
  using WordWriter::operator();
  void operator()(const Operator*& op) { word(op->name); }
};

struct Reader : WordReader {
  using WordReader::operator();
  void operator()(const Operator*& op) { op = &find_operator(word()); }
};

bool all_exist(const Graph& graph, const std::vector<int>& nodes) {
  return std::ranges::all_of(nodes, [&](int node) { return node >= 0 && node < std::ssize(graph.nodes); });
}

}  // namespace

std::string describe(const Graph& graph) {
  Writer writer;
  std::vector<int> outputs = graph.outputs;
  writer(outputs);
  for (Node node : graph.nodes) {
    writer.text += '\n';
    visit_fields(node, writer);
  }
  return std::move(writer.text);
}

Graph parse_graph(std::string_view text) {
  Reader reader{{text}};
  Graph graph;
  reader(graph.outputs);
  while (!reader.rest.empty()) {
    reader.word(0);
    Node node;
    visit_fields(node, reader);
    require_sound(all_exist(graph, node.inputs) && node.shape == output_shape(graph, node));
    graph.nodes.push_back(std::move(node));
  }
  require_sound(all_exist(graph, graph.outputs));
  return graph;
}

}  // namespace consilium::network
