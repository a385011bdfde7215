#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/schedule.h"
#include "study/fits/job.h"
#include "study/plan/costs.h"

namespace consilium::study {

/// What one task does: fits of one job that a worker trains side by side, epoch by epoch.
struct FitGroup {
  int job = 0;
  std::vector<int> fits;
  double from = 0, until = 1;  ///< The share of their steps. A later task goes on from the checkpoint.
  bool extract_only = false;   ///< Computes their frozen features for other workers, and trains nothing.
};

struct Plan {
  std::vector<cluster::Task> tasks;
  std::vector<FitGroup> fit_groups;  ///< For each task.

  /// Estimates for what is not yet done.
  double seconds = 0;
  int64_t memory_bytes = 0;  ///< Of one worker at its peak.
  int64_t scratch_bytes = 0, model_bytes = 0;

  /// Frozen layers whose output several fits use.
  struct Sharing {
    std::string layers;
    int fits = 0;
    int64_t images_used = 0, images_computed = 0;
  };
  std::vector<Sharing> sharing;
};

/// Turns fits into tasks. Each fit's replicas depend on the work and the hardware alone, not on what is
/// finished, so a resumed run rounds as an undisturbed one does.
Plan plan_tasks(const Work& work, const Hardware& hardware);

}  // namespace consilium::study
