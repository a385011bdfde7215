#include "network/network.h"

#include "network/columns.h"

namespace consilium::network {

Graph join(const Network& network) {
  Graph whole;
  std::vector<int> features;
  for (const Trunk& trunk : network.trunks) {
    if (whole.nodes.empty() || takes_column(trunk)) whole.nodes.push_back(trunk.graph.nodes.at(0));
    features.push_back(static_cast<int>(whole.nodes.size()) - 1);
  }
  for (size_t i = 0; i < features.size(); ++i)
    features[i] = append(whole, network.trunks[i].graph, {features[i]}, network.trunks[i].prefix).at(0);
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
