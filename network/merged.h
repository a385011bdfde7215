#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "network/int8_layers.h"
#include "network/model_file.h"

namespace consilium::network {

/// Several trained networks as one graph, in which equal layers with equal weights on equal inputs stand
/// once. Folds, snapshots and members so share their frozen layers, whichever files hold them.
class Merged {
 public:
  /// The model's logits become the graph's next output.
  void add(const ModelFile& model);

  /// It has one input for each image size and each column.
  const Graph& graph() const { return graph_; }
  const Arrays& weights() const { return weights_; }
  /// Of the models whose precision is int8.
  const LayerNames& int8_layers() const { return int8_layers_; }
  int64_t weight_bytes() const { return weight_bytes_; }

 private:
  int find_or_add(Node node, const Arrays& weights, bool int8);

  Graph graph_;
  Arrays weights_;
  LayerNames int8_layers_;
  int64_t weight_bytes_ = 0;
  std::map<std::vector<int>, std::vector<int>> readers_;  ///< The nodes that take those inputs.
};

}  // namespace consilium::network
