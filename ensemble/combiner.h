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
};

struct Combiner {
  Rule rule = Rule::weighted;
  std::vector<double> weights, bias;

  /// False for a member whose weight is 0: it need not be run.
  bool uses(size_t member) const { return rule != Rule::weighted || weights[member] != 0; }
};

/// One entry for each member, with the same rows. One that is not used may be null.
using MemberRows = std::vector<const statistics::Probabilities*>;

statistics::Probabilities combine(const Combiner& combiner, const MemberRows& members, targets::Link link,
                                  int width);

}  // namespace consilium::ensemble
