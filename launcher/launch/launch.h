#pragma once

#include <optional>

#include "base/files.h"
#include "cluster/outcome.h"
#include "run/worker_launch.h"

namespace consilium::launcher {

/// Call first in a command that trains. From then on Ctrl-C, SIGTERM and SIGUSR1 end the program with
/// `cluster::stopped_status`: at once, or after a checkpoint while launch_workers() runs.
/// Being one of several copies that srun or mpirun started is an InputError that gives the right command.
void prepare_to_launch();

/// False in a Slurm allocation that has other nodes than this machine.
bool workers_run_here();

/// The default for `-n` in a Slurm allocation: a worker for each task. One task a node stands for nodes to
/// fill: that gives a worker for each GPU if they may train `on_gpus`, and nothing for this machine alone.
std::optional<int> allocated_workers(bool on_gpus);

/// Runs `consilium-worker train WORK_FILE` on that many workers and shows their progress on standard error.
/// Starts them again after a killed or frozen rank, and leaves no process behind. Returns
///  - done;
///  - incomplete: some tasks failed alone, and the others are done;
///  - stopped: by a signal or a failed node. The user has been told how to resume: exit with
///  `cluster::stopped_status`.
/// A lasting error is thrown.
cluster::Outcome launch_workers(const run::WorkerLaunch& launch);

}  // namespace consilium::launcher
