#include "network/json.h"
#include <algorithm>
#include "base/error.h"
#include "base/json_fields.h"
#include "network/columns.h"

namespace consilium::network {

namespace {

bool is_sound(const Network& network) {
  std::vector<Shape> given, taken;
  for (const Trunk& trunk : network.trunks) {
    const std::vector<Node>& nodes = trunk.graph.nodes;
    if (trunk.frozen < 1 || trunk.frozen > std::ssize(nodes) || trunk.graph.outputs.size() != 1) return false;
    if (std::ranges::count(nodes, &op::input, &Node::op) != 1) return false;
    if (!takes_column(trunk) && nodes[0].shape != network.trunks[0].graph.nodes[0].shape) return false;
    given.push_back(nodes[trunk.graph.outputs[0]].shape);
  }
  for (const Node& node : network.head.nodes)
    if (node.is(op::input)) taken.push_back(node.shape);
  return !given.empty() && given == taken && network.head.outputs.size() == 1;
}

}  // namespace

void to_json(nlohmann::json& json, const Graph& graph) { json = describe(graph); }
void from_json(const nlohmann::json& json, Graph& graph) {
  graph = parse_graph(json.get_ref<const std::string&>());
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON(Trunk, prefix, graph, frozen)

void to_json(nlohmann::json& json, const Network& network) {
  json = {{"trunks", network.trunks}, {"head", network.head}};
}

void from_json(const nlohmann::json& json, Network& network) {
  json.at("trunks").get_to(network.trunks);
  json.at("head").get_to(network.head);
  if (!is_sound(network)) throw InputError("a network's trunks do not fit its head");
}

}  // namespace consilium::network
