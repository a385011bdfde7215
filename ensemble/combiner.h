#pragma once

#include <vector>

#include "statistics/predictions.h"

namespace consilium::ensemble {

/// How M members' probabilities p[m][k] over K classes or findings become an ensemble's.
enum class Rule {
  /// sum over m of weights[m] p[m][k]. The weights add up to 1.
  weighted,
  /// (votes[k] + mean over m of p[m][k]) / (M + 1), where a member votes for its first likeliest class. The
  /// class with most votes wins, and a tie goes to the higher mean probability. With findings it votes for
  /// each one above one half.
  vote,
  /// The link over k of (bias[k] + sum over m and j of weights[(k M + m) K + j] p[m][j]).
  stack,
  /// sum over m of by_finding[m][k] p[m][k]. Each finding's weights add up to 1.
  weighted_by_finding,
  /// The sigmoid of (bias[k] + sum over m of by_finding[m][k] stacked_logit(p[m][k])).
  stack_by_finding,
};

/// Keeps a certain member's logit small, and the same in single precision.
inline constexpr double stack_margin = 1e-4;
inline double stacked_logit(double p) { return std::log((p + stack_margin) / (1 + stack_margin - p)); }

struct Combiner {
  Rule rule = Rule::weighted;
  std::vector<double> weights, bias;
  std::vector<std::vector<double>> by_finding;

  /// False for a member whose weight is 0: it need not be run.
  bool uses(size_t member) const;
  /// A member's weight, or its mean over the findings. NaN unless the ensemble is a weighted mean.
  double mean_weight(size_t member) const;
};

/// One entry for each member, with the same rows. One that is not used may be null.
using MemberRows = std::vector<const statistics::Probabilities*>;

statistics::Probabilities combine(const Combiner& combiner, const MemberRows& members, targets::Link link,
                                  int width);

}  // namespace consilium::ensemble
