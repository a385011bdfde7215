#pragma once

#include <functional>
#include <optional>
#include "cluster/outcome.h"
#include "report/extras.h"
#include "run/prepare.h"
#include "run/worker_launch.h"
#include "statistics/predictions.h"

namespace consilium::run {

/// All that a run needs other processes for. The launcher supplies it.
struct Workers {
  bool run_here = true;  ///< False if some will run on other machines.
  /// How many a cluster's allocation provides for, if there is one.
  std::function<std::optional<int>(bool on_gpus)> allocated;
  std::function<cluster::Outcome(const WorkerLaunch&)> train;
  std::function<std::vector<report::Overlay>(const StudyRun&, const statistics::Predictions&,
                                             const data::Store&)>
      grad_cam;
};

}  // namespace consilium::run
