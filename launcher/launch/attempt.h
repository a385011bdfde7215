#pragma once

#include "cluster/progress.h"
#include "launcher/launch/launch.h"
#include "launcher/launch/stop_signals.h"

namespace consilium::launcher {

/// How one start of the workers went.
struct Attempt {
  cluster::Outcome outcome = cluster::Outcome::lost;
  std::string cause;  ///< If it is `lost`, or `stopped` without a signal.
  int tasks_done = 0;
};

/// What is known when the workers are gone.
struct Evidence {
  int status = 0;                             ///< Of the one worker, mpirun or srun.
  std::optional<cluster::Progress> progress;  ///< The last report of this start.
  std::string silence;  ///< Why the launcher ended them before they had a result, if it did.
  bool stop_requested = false, by_srun = false;
  bool step_remains = false;    ///< Slurm could not end the step.
  bool restart_in_job = false;  ///< An earlier start has run on the same nodes of a Slurm job.
};
Attempt judge(const Evidence& evidence);

/// Starts the workers once and shows their progress until none is left. Passes a stop on to them, and ends
/// them if rank 0, which watches the others, is silent itself.
Attempt attempt(const Site& site, const run::WorkerLaunch& launch, const DeferredStop& stop, bool is_restart);

}  // namespace consilium::launcher
