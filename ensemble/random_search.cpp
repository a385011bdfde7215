// Starts from equal weights, and keeps random ones whenever they are more accurate or, for a finding, more
// correlated with its label.

#include <limits>

#include "ensemble/finding_weights.h"

namespace consilium::ensemble {
namespace {

template <class Merit>
std::vector<double> random_weights(const Validation& validation, const Merit& merit, double highest) {
  constexpr int patience = 500;
  std::vector<double> best = fit_average(validation).weights, trial = best;
  double best_merit = merit(best);
  for (int draw = 0, idle = 0; idle < patience && best_merit < highest; ++draw, ++idle) {
    // Normalised exponential draws are uniform over all weightings.
    for (size_t m = 0; m < trial.size(); ++m)
      trial[m] = -statistics::safe_log(validation.key.with(draw).with(m).uniform());
    statistics::normalise(trial);
    if (const double found = merit(trial); found > best_merit) {
      best = trial;
      best_merit = found;
      idle = -1;
    }
  }
  return best;
}

}  // namespace

Combiner fit_random_search(const Validation& validation) {
  const auto accuracy = [&](const std::vector<double>& weights) {
    return statistics::accuracy_of(validation.combined({Rule::weighted, weights}), validation.truth);
  };
  return {Rule::weighted, random_weights(validation, accuracy, 1)};
}

Combiner fit_findings_random_search(const Validation& validation) {
  return weigh_findings(validation, [&](const Evidence& evidence) {
    return random_weights(validation, std::bind_front(&Evidence::correlation, &evidence),
                          std::numeric_limits<double>::infinity());
  });
}

}  // namespace consilium::ensemble
