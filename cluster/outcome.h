#pragma once

#include <string>

namespace consilium::cluster {

/// How a start of the workers, or one task, ended. The values are the workers' exit statuses.
enum class Outcome {
  running = -1,
  done = 0,
  failed = 1,  ///< By an error that another start would meet again.
  bad_input = 2,
  incomplete = 3,  ///< The task, or some of the tasks, failed alone.
  stopped = 75,    ///< On request, with its state saved.
  lost = 76,       ///< A rank died or froze. Another start may succeed.
};

/// Also the launcher's exit status after a stop. It is EX_TEMPFAIL of sysexits.h.
inline constexpr int stopped_status = static_cast<int>(Outcome::stopped);

/// How long tasks get to checkpoint. Slurm kills a job 30 seconds after its signal.
inline constexpr double grace_seconds = 22;

std::string name_of(Outcome outcome);
/// An unknown name gives `failed`.
Outcome outcome_named(const std::string& name);

}  // namespace consilium::cluster
