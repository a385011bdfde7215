#pragma once

#include <string>
#include <vector>

#include "trainer/model/job.h"

namespace consilium::trainer {

/// A trunk's frozen layers with their weights, and the fits that read their output.
struct Front {
  std::string key;  ///< Equal for equal layers and weights.
  Graph graph;
  double flops = 0;
  int64_t values = 0;  ///< Of one image's output.
  std::vector<int> fits;

  /// False where nothing is frozen, and the output is the grey image.
  bool has_layers() const { return graph.nodes.size() > 1; }
};

struct Fronts {
  std::vector<Front> all;
  std::vector<std::vector<int>> of_fit;  ///< For each fit and each of its trunks, the place in `all`.
};

Fronts find_fronts(const Job& job);

/// Equal for fits whose views of one image in one epoch are equal.
std::string view_key(const Fit& fit);

}  // namespace consilium::trainer
