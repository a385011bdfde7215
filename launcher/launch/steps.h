#pragma once

#include <string>

#include "base/files.h"

namespace consilium::launcher {

/// The name of the Slurm steps in which a run folder's workers run.
std::string step_name(const fs::path& run);

/// Cancels those steps of the job, and waits until their workers are gone. Workers outlive a killed srun or
/// mpirun, and would go on writing to the folder and holding the nodes. Returns false if a step is still
/// there after `cluster::grace_seconds`, which means that one of its nodes has failed.
bool end_steps(const std::string& job, const fs::path& run);

}  // namespace consilium::launcher
