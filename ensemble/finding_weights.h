#pragma once

#include <functional>

#include "ensemble/least_squares.h"
#include "ensemble/methods.h"

namespace consilium::ensemble {

/// What validation rows say about the members on one finding, or on all together. No member gains or loses
/// by a constant that is added to its probabilities, as training with class weights would.
struct Evidence {
  /// The members' covariances, and the differences of their means between positives and negatives, on a
  /// scale that makes the mean variance 1.
  NormalEquations equations;
  double positives = 0;

  /// In proportion to the correlation of the label with the members' weighted sum.
  double correlation(const std::vector<double>& weights) const;
};

/// Each finding's weights are a blend of those that `weigh` gives for it and for all findings together, by
/// own_share(). `weigh` need not scale them.
Combiner weigh_findings(const Validation& validation,
                        const std::function<std::vector<double>(const Evidence&)>& weigh);

}  // namespace consilium::ensemble
