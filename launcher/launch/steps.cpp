#include "launcher/launch/steps.h"

#include <format>
#include <sstream>
#include <thread>

#include "base/awake_clock.h"
#include "base/digest.h"
#include "base/process.h"
#include "cluster/progress.h"

namespace consilium::launcher {
namespace {

constexpr auto quietly = Invocation::Capture::output_and_errors;

std::vector<std::string> steps_named(const std::string& name, const std::string& job) {
  const Invocation list{.words = {"squeue", "--steps", "--noheader", "--format=%j %i", "--jobs=" + job},
                        .capture = quietly};
  std::istringstream lines(run_to_end(list).output);
  std::vector<std::string> steps;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name + " ")) steps.push_back(line.substr(name.size() + 1));
  }
  return steps;
}

bool cancel_steps(const std::string& job, const fs::path& run) {
  const std::vector<std::string> steps = steps_named(step_name(run), job);
  if (steps.empty()) return true;
  // scancel may fail for a step that has just ended, and waits long for a dead node. Only the queue counts.
  Invocation cancel{.words = {"scancel", "--signal=KILL"}, .capture = quietly};
  cancel.words.insert(cancel.words.end(), steps.begin(), steps.end());
  const Process cancelling(cancel);
  for (AwakeClock clock; clock.now() < cluster::grace_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    if (steps_named(step_name(run), job).empty()) return true;
  }
  return false;
}

/// mpirun's daemons leave their step unless Slurm tracks processes by control group. They end their ranks a
/// moment after mpirun has gone, and rank 0's reports show when.
void await_silence(const fs::path& run) {
  double last_time = 0;
  for (AwakeClock clock; clock.now() < cluster::grace_seconds;) {
    const auto progress = cluster::read_progress(run);
    if (!progress || progress->outcome != cluster::Outcome::running || progress->time == last_time) return;
    last_time = progress->time;
    std::this_thread::sleep_for(std::chrono::duration<double>(2 * cluster::progress_seconds));
  }
}

}  // namespace

std::string step_name(const fs::path& run) {
  return std::format("consilium-{:x}", digest64(fs::canonical(run).string()));
}

bool end_steps(const std::string& job, const fs::path& run) {
  const bool ended = cancel_steps(job, run);
  await_silence(run);
  return ended;
}

}  // namespace consilium::launcher
