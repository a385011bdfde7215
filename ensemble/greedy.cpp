// Ensemble selection: each round adds the member that lowers the log loss most, and the best round is kept.

#include <algorithm>
#include <limits>

#include "ensemble/methods.h"

namespace consilium::ensemble {

Combiner fit_greedy(const Validation& validation) {
  constexpr int rounds = 50;
  const size_t rows = validation.labels.size(), count = validation.members.size();
  const auto of_truth = [&](size_t member, size_t row) {
    return (*validation.members[member])[row * validation.classes + validation.labels[row]];
  };
  std::vector<double> sum(rows), picks(count), losses(count);
  Combiner best;
  double best_loss = std::numeric_limits<double>::infinity();
  for (int round = 1; round <= rounds; ++round) {
    for (size_t m = 0; m < count; ++m) {
      losses[m] = 0;
      for (size_t row = 0; row < rows; ++row) losses[m] -= safe_log((sum[row] + of_truth(m, row)) / round);
    }
    const size_t pick = std::ranges::min_element(losses) - losses.begin();
    ++picks[pick];
    for (size_t row = 0; row < rows; ++row) sum[row] += of_truth(pick, row);
    if (losses[pick] < best_loss) {
      best_loss = losses[pick];
      best.weights = picks;
    }
  }
  normalise(best.weights);
  return best;
}

}  // namespace consilium::ensemble
