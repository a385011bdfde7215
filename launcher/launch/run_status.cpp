#include "launcher/launch/run_status.h"

#include <format>
#include <nlohmann/json.hpp>

#include "base/shared_files.h"
#include "cluster/events.h"
#include "launcher/launch/progress_text.h"
#include "launcher/launch/slurm.h"
#include "run/run_lock.h"

namespace consilium::launcher {
namespace {

using cluster::Outcome;
using cluster::Progress;

/// Whether the results were written after the workers' last report, for the study or for each of several.
bool has_results(const fs::path& run) {
  if (exists_now(run / "study.toml")) {
    const fs::path progress = (exists_now(run / "progress.json") ? run : run / "..") / "progress.json";
    std::error_code missing;
    return exists_now(run / "metrics.json") &&
           fs::last_write_time(run / "metrics.json") >= fs::last_write_time(progress, missing);
  }
  int studies = 0, finished = 0;
  for (const auto& entry : fs::directory_iterator(run)) {
    if (!exists_now(entry.path() / "study.toml")) continue;
    ++studies;
    finished += has_results(entry);
  }
  return studies > 0 && finished == studies;
}

std::string state_while_owned(const std::optional<Progress>& progress) {
  if (!progress) return "running: preparing the data";
  if (progress->outcome != Outcome::running) return "running: preparing the data or writing the results";
  const double silence = cluster::wall_time() - progress->time;
  return std::format("running on {} worker{} for {}{}", progress->workers, progress->workers == 1 ? "" : "s",
                     duration_text(progress->time - progress->started),
                     silence > 60 ? "; the last report is " + duration_text(silence) + " old" : "");
}

std::string state_at_rest(const fs::path& run, const std::optional<Progress>& progress, bool failures,
                          bool queued) {
  const std::string resume = "; run or submit the same command to resume";
  if (queued) return "waiting for Slurm";
  if (has_results(run)) return failures ? "finished, with failures" : "finished";
  if (!progress) return "not started";
  if (progress->outcome == Outcome::stopped) return "stopped" + resume;
  if (progress->error.empty()) return failures && progress->share >= 1 ? "failed" : "interrupted" + resume;
  return "failed: " + progress->error + resume;
}

/// Of the latest start, since each start tries again what failed before.
std::string failure_lines(const fs::path& folder) {
  std::string lines;
  for (const auto& event : cluster::EventReader(folder).read()) {
    if (event["event"] == "start") lines.clear();
    if (const std::string line = failure_line(event); !line.empty()) lines += line + "\n";
  }
  return lines;
}

}  // namespace

std::string status_text(const fs::path& run) {
  // One of several studies has its workers' files in the folder above.
  const bool nested = !exists_now(run / "progress.json") && exists_now(run / ".." / "progress.json");
  const fs::path folder = nested ? run / ".." : run;
  auto progress = cluster::read_progress(folder);
  const std::string failures = failure_lines(folder);
  const std::string job = submitted_job(folder), queued = job_state(job);
  const bool owned = run::is_owned(folder);
  const bool waiting = queued == "PENDING" || queued == "CONFIGURING" || queued == "RUNNING";

  std::string text =
      owned ? state_while_owned(progress) : state_at_rest(run, progress, !failures.empty(), waiting);
  text += queued.empty() ? "\n" : std::format("\nSlurm job {}: {}\n", job, queued);
  if (!progress) return text;
  if (!owned) {
    progress->outcome = Outcome::stopped;
    progress->running.clear();
  }
  for (const std::string& line : bar_lines(*progress, 64)) text += line + "\n";
  return text + failures;
}

}  // namespace consilium::launcher
