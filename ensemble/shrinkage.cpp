#include "ensemble/shrinkage.h"

#include <algorithm>

namespace consilium::ensemble {

std::vector<double> rarer_counts(const targets::Targets& truth) {
  std::vector<double> positives(truth.width()), known(truth.width());
  for (size_t row = 0, rows = truth.size(); row < rows; ++row) {
    for (int k = 0; k < truth.width(); ++k) {
      known[k] += truth.is_known(row, k) ? 1 : 0;
      positives[k] += truth.value(row, k) > 0.5 ? 1 : 0;
    }
  }
  for (size_t k = 0; k < known.size(); ++k) positives[k] = std::min(positives[k], known[k] - positives[k]);
  return positives;
}

std::vector<size_t> best_candidates(const std::vector<std::vector<double>>& merits,
                                    const std::vector<double>& positives) {
  std::vector<double> common(merits.front().size());
  double shares = 0;
  for (const double count : positives) shares += own_share(count);
  for (size_t k = 0; k < merits.size(); ++k)
    for (size_t c = 0; positives[k] > 0 && c < common.size(); ++c)
      common[c] += own_share(positives[k]) / shares * merits[k][c];
  std::vector<size_t> best;
  for (size_t k = 0; k < merits.size(); ++k) {
    std::vector<double> blend = common;
    for (size_t c = 0; positives[k] > 0 && c < common.size(); ++c)
      blend[c] = std::lerp(common[c], merits[k][c], own_share(positives[k]));
    best.push_back(std::ranges::max_element(blend) - blend.begin());
  }
  return best;
}

}  // namespace consilium::ensemble
