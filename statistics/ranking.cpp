#include "statistics/ranking.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "statistics/metrics.h"

namespace consilium::statistics {
namespace {

// Comparing scores alone needs no branch, which makes sorting several times as fast.
void put_in_order(std::vector<Ranked>& rows) {
  boost::sort::pdqsort_branchless(rows.begin(), rows.end(),
                                  [](const Ranked& a, const Ranked& b) { return a.score > b.score; });
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last =
        std::find_if(first + 1, rows.end(), [&](const Ranked& row) { return row.score != first->score; });
    if (last - first > 1) std::partition(first, last, [](const Ranked& row) { return !row.positive; });
    first = last;
  }
}

}  // namespace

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
  put_in_order(ranked);
  return ranked;
}

std::vector<Ranked> rank(const Probabilities& probabilities, const targets::Targets& truth, int column) {
  std::vector<Ranked> ranked;
  ranked.reserve(truth.size());
  for (size_t row = 0, rows = truth.size(); row < rows; ++row)
    if (truth.is_known(row, column))
      ranked.push_back({probabilities[row * truth.width() + column], static_cast<int>(row),
                        truth.value(row, column) > 0.5});
  put_in_order(ranked);
  return ranked;
}

double auroc_of(std::span<const Ranked> ranking) {
  double positives = 0, negatives = 0, tied = 0, inversions = 0;
  for (size_t i = 0; i < ranking.size(); ++i) {
    if (i > 0 && ranking[i].score != ranking[i - 1].score) tied = 0;
    if (ranking[i].positive) {
      ++positives;
      inversions += negatives - tied / 2;
    } else {
      ++negatives;
      ++tied;
    }
  }
  return positives > 0 && negatives > 0 ? 1 - inversions / (positives * negatives) : undefined;
}

double macro_auroc(const Probabilities& probabilities, const targets::Targets& truth) {
  std::vector<double> areas(truth.width());
  for (int k = 0; k < truth.width(); ++k) areas[k] = auroc_of(rank(probabilities, truth, k));
  return mean_of(areas);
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
