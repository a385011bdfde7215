#pragma once

#include <cstddef>
#include <vector>

#include "targets/targets.h"

/// Drawing what is chosen for each finding towards what suits them all.
namespace consilium::ensemble {

/// With this many positives, a finding's own choice counts as much as the common one.
inline constexpr double few_positives = 30;
inline double own_share(double positives) { return positives / (positives + few_positives); }

/// For each finding, its positives, or its negatives if those are fewer.
std::vector<double> rarer_counts(const targets::Targets& truth);

/// For each finding, the candidate with the highest blend of `merits[finding][candidate]` and that
/// candidate's mean over the findings. Of equal ones, the first. Merits count only where `positives` is not
/// 0.
std::vector<size_t> best_candidates(const std::vector<std::vector<double>>& merits,
                                    const std::vector<double>& positives);

}  // namespace consilium::ensemble
