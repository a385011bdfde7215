// Ensemble selection: each round adds the member that lowers the Brier score most, and the best round is
// kept. For a finding, it adds the one that raises the correlation with the label most.

#include <algorithm>
#include <limits>
#include <numeric>

#include "ensemble/finding_weights.h"

namespace consilium::ensemble {
namespace {

constexpr int rounds = 50;

std::vector<double> picked_members(const Evidence& evidence) {
  std::vector<double> picks(evidence.equations.moments.size()), merits(picks), best;
  double best_merit = -std::numeric_limits<double>::infinity();
  for (int round = 1; round <= rounds; ++round) {
    for (size_t m = 0; m < picks.size(); ++m) {
      ++picks[m];
      merits[m] = evidence.correlation(picks);
      --picks[m];
    }
    const auto pick = std::ranges::max_element(merits);
    ++picks[pick - merits.begin()];
    if (*pick > best_merit) {
      best_merit = *pick;
      best = picks;
    }
  }
  return best;
}

}  // namespace

Combiner fit_findings_greedy(const Validation& validation) {
  return weigh_findings(validation, picked_members);
}

Combiner fit_greedy(const Validation& validation) {
  const targets::Targets& truth = validation.truth;
  const MemberRows& members = validation.members;
  std::vector<double> values;
  for (size_t row = 0; row < truth.size(); ++row)
    for (int k = 0; k < truth.width(); ++k) values.push_back(truth.value(row, k));
  // The sum of the picked members' errors.
  std::vector<double> errors(values.size()), picks(members.size()), losses(members.size());
  Combiner best;
  double best_loss = std::numeric_limits<double>::infinity();
  for (int round = 1; round <= rounds; ++round) {
    std::ranges::transform(errors, values, errors.begin(), std::minus());
    for (size_t m = 0; m < members.size(); ++m)
      losses[m] = std::transform_reduce(errors.begin(), errors.end(), members[m]->begin(), 0.0, std::plus(),
                                        [](double error, double p) { return (error + p) * (error + p); });
    const size_t pick = std::ranges::min_element(losses) - losses.begin();
    ++picks[pick];
    std::ranges::transform(errors, *members[pick], errors.begin(), std::plus());
    if (const double loss = losses[pick] / (round * round); loss < best_loss) {
      best_loss = loss;
      best.weights = picks;
    }
  }
  statistics::normalise(best.weights);
  return best;
}

}  // namespace consilium::ensemble
