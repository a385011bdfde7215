#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::launcher {

/// A machine without sbatch is an InputError.
void check_for_slurm();

/// Keeps the script in the run folder, submits it and returns the job's number. sbatch's refusal is an
/// InputError.
std::string submit_script(const fs::path& run, const std::string& script);

/// The number of the job last submitted for a run folder, or nothing.
std::string submitted_job(const fs::path& run);
/// Such as "PENDING". Empty if the job has left the queue, or Slurm is out of reach.
std::string job_state(const std::string& job);

/// Runs `consilium WORDS` for a run folder, passes stop signals on, and returns its exit status. If it was
/// stopped or killed, the Slurm job around it is requeued, unless that was cancelled or keeps getting
/// nowhere.
int run_and_requeue(const std::vector<std::string>& words, const fs::path& run);

}  // namespace consilium::launcher
