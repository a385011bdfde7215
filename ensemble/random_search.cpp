// Starts from equal weights, and keeps random ones whenever they are more accurate.

#include "ensemble/methods.h"

namespace consilium::ensemble {

Combiner fit_random_search(const Validation& validation) {
  constexpr int patience = 500;
  const auto accuracy = [&](const Combiner& combiner) {
    return statistics::accuracy_of(validation.combined(combiner), validation.truth);
  };
  Combiner best = fit_average(validation), trial = best;
  double best_accuracy = accuracy(best);
  for (int draw = 0, idle = 0; idle < patience && best_accuracy < 1; ++draw, ++idle) {
    // Normalised exponential draws are uniform over all weightings.
    for (size_t m = 0; m < trial.weights.size(); ++m)
      trial.weights[m] = -statistics::safe_log(validation.key.with(draw).with(m).uniform());
    statistics::normalise(trial.weights);
    if (const double found = accuracy(trial); found > best_accuracy) {
      best = trial;
      best_accuracy = found;
      idle = -1;
    }
  }
  return best;
}

}  // namespace consilium::ensemble
