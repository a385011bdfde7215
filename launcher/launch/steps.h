#pragma once

#include <string>

#include "base/files.h"

namespace consilium::launcher {

/// The name of the Slurm steps in which a run folder's workers run.
std::string step_name(const fs::path& run);

/// Cancels those steps of the job, and waits some seconds at most until their workers are gone. Workers
/// outlive a killed srun or mpirun, and would go on writing to the folder and holding the nodes.
void end_steps(const std::string& job, const fs::path& run);

}  // namespace consilium::launcher
