#include "cluster/agreement.h"

#include <algorithm>
#include <format>
#include <stdexcept>

namespace consilium::cluster {

std::string common_precision(const std::vector<Equipment>& ranks) {
  const auto with = std::ranges::find(ranks, true, &Equipment::gpu);
  const auto without = std::ranges::find(ranks, false, &Equipment::gpu);
  if (with != ranks.end() && without != ranks.end()) {
    throw std::runtime_error(
        std::format("rank {} on {} has a GPU, but rank {} on {} has none. Ask for GPUs on every node, or use "
                    "--device cpu",
                    with - ranks.begin(), with->host, without - ranks.begin(), without->host));
  }
  for (const char* precision : {"fp32", "bf16"})
    if (std::ranges::count(ranks, precision, &Equipment::precision) > 0) return precision;
  return ranks.at(0).precision;
}

}  // namespace consilium::cluster
