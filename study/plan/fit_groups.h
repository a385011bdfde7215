#pragma once

#include <vector>

#include "study/plan/costs.h"

namespace consilium::study {

/// A job with its estimates.
struct Costed {
  Costed(const Job& job, const Resources& resources, const Hardware& hardware);

  const Job& job;
  FrozenPrefixes frozen_prefixes;
  std::vector<FitCost> fits;
  std::vector<FrozenCost> frozen_costs;
  /// For each fit, its part of the frozen work.
  std::vector<double> frozen_seconds;

  double seconds(int fit) const { return fits[fit].seconds + frozen_seconds[fit]; }
};

/// Which of a job's fits train side by side on one worker, each group after those that it needs.
///
/// On a GPU, as many as fit in memory, while every worker still gets work. On CPUs each fit is alone, unless
/// `features_fit` is false: fits that read the same features must then pass through them together.
/// `worker_seconds` is the whole work over the workers.
std::vector<std::vector<int>> group_fits(const Costed& costed, const Resources& resources,
                                         const Hardware& hardware, bool features_fit, double worker_seconds);

}  // namespace consilium::study
