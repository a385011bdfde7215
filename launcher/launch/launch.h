#pragma once

#include "cluster/outcome.h"
#include "launcher/launch/site.h"
#include "run/worker_launch.h"

namespace consilium::launcher {

/// Call first in a command that trains. From then on Ctrl-C, SIGTERM and SIGUSR1 end the program with
/// `cluster::stopped_status`: at once, or after a checkpoint while launch_workers() runs.
/// Being one of several copies that srun or mpirun started is an InputError that gives the right command.
void prepare_to_launch(std::string_view command = "run STUDY --data DATA -o RUN");

/// Runs `consilium-worker train WORK_FILE` on that many workers and shows their progress on standard error.
/// Starts them again after a killed or frozen rank, and leaves no process behind. Returns
///  - done;
///  - incomplete: some tasks failed alone, and the others are done;
///  - stopped: by a signal or a failed node. The user has been told how to resume: exit with
///  `cluster::stopped_status`.
/// A lasting error is thrown.
cluster::Outcome launch_workers(const Site& site, const run::WorkerLaunch& launch);

}  // namespace consilium::launcher
