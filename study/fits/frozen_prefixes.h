#pragma once

#include <string>
#include <vector>

#include "study/fits/job.h"

namespace consilium::study {

/// A trunk's frozen layers with their weights, and the fits that read their output.
struct FrozenPrefix {
  std::string key;  ///< Equal for equal layers and weights.
  network::Graph graph;
  double flops = 0;
  int64_t values = 0;  ///< Of one image's output.
  std::vector<int> fits;

  /// False where nothing is frozen, and the output is the grey image.
  bool has_layers() const { return graph.nodes.size() > 1; }
};

struct FrozenPrefixes {
  std::vector<FrozenPrefix> all;
  std::vector<std::vector<int>> of_fit;  ///< For each fit and each of its trunks, the place in `all`.
};

FrozenPrefixes find_frozen_prefixes(const Job& job);

/// Equal for fits whose examples of one image in one epoch are equal.
std::string example_key(const Fit& fit);

}  // namespace consilium::study
