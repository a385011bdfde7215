#pragma once

#include "cluster/observation.h"
#include "launcher/doctor/finding.h"

namespace consilium::launcher {

/// All that was heard of the workers of one trial.
struct Trial {
  int workers = 1;
  std::vector<cluster::Observation> observations;  ///< In the order of their arrival.
  std::string other_output;
  double overdue_after = 0;  ///< Seconds, if they had to be ended.
};

/// For each of the workers' checks, what it showed on which hosts. One that began and never ended is a
/// problem.
Findings worker_findings(const Trial& trial);

}  // namespace consilium::launcher
