// Ensemble selection: each round adds the member that lowers the Brier score most, and the best round is
// kept.

#include <algorithm>
#include <limits>
#include <numeric>

#include "ensemble/methods.h"

namespace consilium::ensemble {

Combiner fit_greedy(const Validation& validation) {
  constexpr int rounds = 50;
  const targets::Targets& truth = validation.truth;
  // Only the known values count.
  std::vector<double> values;
  std::vector<std::vector<double>> members(validation.members.size());
  for (size_t row = 0; row < truth.size(); ++row) {
    for (int k = 0; k < truth.width(); ++k) {
      if (!truth.is_known(row, k)) continue;
      values.push_back(truth.value(row, k));
      for (size_t m = 0; m < members.size(); ++m)
        members[m].push_back((*validation.members[m])[row * truth.width() + k]);
    }
  }
  // The sum of the picked members' errors.
  std::vector<double> errors(values.size()), picks(members.size()), losses(members.size());
  Combiner best;
  double best_loss = std::numeric_limits<double>::infinity();
  for (int round = 1; round <= rounds; ++round) {
    std::ranges::transform(errors, values, errors.begin(), std::minus());
    for (size_t m = 0; m < members.size(); ++m)
      losses[m] = std::transform_reduce(errors.begin(), errors.end(), members[m].begin(), 0.0, std::plus(),
                                        [](double error, double p) { return (error + p) * (error + p); });
    const size_t pick = std::ranges::min_element(losses) - losses.begin();
    ++picks[pick];
    std::ranges::transform(errors, members[pick], errors.begin(), std::plus());
    if (const double loss = losses[pick] / (round * round); loss < best_loss) {
      best_loss = loss;
      best.weights = picks;
    }
  }
  statistics::normalise(best.weights);
  return best;
}

}  // namespace consilium::ensemble
