#include "statistics/ranking.h"

#include <algorithm>

namespace consilium::statistics {

void ScoredRows::append(const ScoredRows& other, size_t row) {
  classes = other.classes;
  const auto first = other.probabilities.begin() + row * classes;
  probabilities.insert(probabilities.end(), first, first + classes);
  labels.push_back(other.labels[row]);
  patients.push_back(other.patients[row]);
}

std::vector<Ranked> rank(const ScoredRows& rows, int label) {
  std::vector<Ranked> ranked(rows.labels.size());
  for (size_t row = 0; row < ranked.size(); ++row)
    ranked[row] = {rows.probabilities[row * rows.classes + label], rows.patients[row],
                   rows.labels[row] == label};
  std::sort(ranked.begin(), ranked.end());
  return ranked;
}

std::vector<Ranked> merge(std::span<const std::vector<Ranked>> rankings) {
  if (rankings.size() == 1) return rankings.front();
  const auto first = merge(rankings.first(rankings.size() / 2)),
             second = merge(rankings.subspan(rankings.size() / 2));
  std::vector<Ranked> merged(first.size() + second.size());
  std::merge(first.begin(), first.end(), second.begin(), second.end(), merged.begin());
  return merged;
}

int calibration_bin(double probability) {
  return std::clamp(static_cast<int>(std::ceil(probability * calibration_bins)) - 1, 0, calibration_bins - 1);
}

}  // namespace consilium::statistics
