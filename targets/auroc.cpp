#include "targets/auroc.h"

#include <limits>

namespace consilium::targets {

double mean_auroc(const Targets& truth, std::span<const double> scores) {
  double sum = 0;
  int defined = 0;
  for (int column = 0; column < truth.width(); ++column) {
    std::vector<double> positives, negatives;
    for (size_t row = 0, rows = truth.size(); row < rows; ++row)
      if (truth.is_known(row, column))
        (truth.value(row, column) > 0.5 ? positives : negatives)
            .push_back(scores[row * truth.width() + column]);
    if (positives.empty() || negatives.empty()) continue;
    std::ranges::sort(negatives);
    double below = 0;
    for (const double score : positives) {
      const auto tied = std::ranges::equal_range(negatives, score);
      below += static_cast<double>(tied.begin() - negatives.begin()) + static_cast<double>(tied.size()) / 2;
    }
    sum += below / static_cast<double>(positives.size() * negatives.size());
    ++defined;
  }
  return defined == 0 ? std::numeric_limits<double>::quiet_NaN() : sum / defined;
}

}  // namespace consilium::targets
