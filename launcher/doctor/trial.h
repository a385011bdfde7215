#pragma once

#include "launcher/doctor/worker_findings.h"
#include "launcher/launch/site.h"

namespace consilium::launcher {

struct TrialOptions {
  int workers = 1;
  fs::path folder;  ///< It, or the nearest folder above it that exists, is tested and left as it was.
  std::string device, precision;
  std::vector<fs::path> weights;
  double seconds = 0;
};

/// Starts the workers as `run` would, for their checks, and ends them after `seconds` or on a stop signal.
Trial run_trial(const Site& site, const TrialOptions& options);

}  // namespace consilium::launcher
