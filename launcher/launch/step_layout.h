#pragma once

#include "launcher/launch/placement.h"

// How workers lie over a Slurm job's nodes and GPUs. Both functions also change Slurm's variables to match.
namespace consilium::launcher {

/// srun and its options.
std::vector<std::string> srun_words(const Placement& placement, Environment& environment);

/// Options for mpirun. It starts a daemon on each node through srun, and the ranks see their daemon's GPUs.
std::vector<std::string> daemon_words(const Placement& placement, Environment& environment);

}  // namespace consilium::launcher
