#include "network/network.h"

namespace consilium::network {

Graph join(const Network& network) {
  Graph whole{{network.trunks.at(0).graph.nodes.at(0)}};
  std::vector<int> features;
  features.reserve(network.trunks.size());
  for (const Trunk& trunk : network.trunks)
    features.push_back(append(whole, trunk.graph, {0}, trunk.prefix).at(0));
  whole.outputs = append(whole, network.head, features, "");
  return whole;
}

Graph trained_part(const Network& network) {
  Graph whole;
  std::vector<Graph> backs;
  std::vector<std::vector<int>> arguments;
  for (const Trunk& trunk : network.trunks) {
    backs.push_back(cut(trunk.graph, trunk.frozen).back);
    arguments.emplace_back();
    for (const Node& node : backs.back().nodes) {
      if (!node.is(op::input)) continue;
      arguments.back().push_back(static_cast<int>(whole.nodes.size()));
      whole.nodes.push_back(node);
    }
  }
  std::vector<int> features;
  features.reserve(backs.size());
  for (size_t i = 0; i < backs.size(); ++i)
    features.push_back(append(whole, backs[i], arguments[i], network.trunks[i].prefix).at(0));
  whole.outputs = append(whole, network.head, features, "");
  return whole;
}

}  // namespace consilium::network
