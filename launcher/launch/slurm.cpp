#include "launcher/launch/slurm.h"

#include <csignal>
#include <format>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/shared_files.h"
#include "cluster/events.h"
#include "cluster/progress.h"
#include "cluster/worker_program.h"
#include "launcher/launch/placement.h"
#include "launcher/launch/stop_signals.h"
#include "run/run_lock.h"

namespace consilium::launcher {
namespace {

using Capture = Invocation::Capture;

constexpr const char* job_file = "job.id";
constexpr int most_idle_requeues = 5;

std::string first_word(std::istream&& text) {
  std::string word;
  text >> word;
  return word;
}

/// Records a requeue. Returns how many in a row, with this one, got the job no further than it had been.
int note_requeue(const fs::path& run, const std::string& job) {
  const run::RunLock lock(run);
  cluster::EventLog(run).write({{"event", "requeue"},
                                {"slurm_job", job},
                                {"share", cluster::read_progress(run).value_or(cluster::Progress()).share}});
  int idle = 0;
  double furthest = 0;
  for (const auto& event : cluster::EventReader(run).read()) {
    if (event["event"] != "requeue" || event.value("slurm_job", "") != job) continue;
    const double share = event.value("share", 0.0);
    idle = share > furthest ? 0 : idle + 1;
    furthest = std::max(furthest, share);
  }
  return idle;
}

/// Without what the job around this process has set, which sbatch would hand on to the new one.
Environment outside_any_job() {
  Environment environment = child_environment();
  restore_memory_hooks(environment);
  if (!environment.contains("SLURM_JOB_ID")) return environment;
  std::erase_if(environment, [](const auto& entry) {
    const std::string& name = entry.first;
    const bool finds_slurm =
        name.starts_with("SLURM_CONF") || name == "SLURM_CLUSTERS" || name == "SLURM_JWT";
    return name.starts_with("SLURM") && !finds_slurm;
  });
  return environment;
}

int run_with_stops(const std::vector<std::string>& words, const DeferredStop& stop) {
  Invocation invocation{.words = {cluster::own_program()}};
  restore_memory_hooks(invocation.environment);
  invocation.words.insert(invocation.words.end(), words.begin(), words.end());
  Process child(invocation);
  for (; !child.status(); std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    if (stop.requested()) child.signal(SIGUSR1);
  }
  return *child.status();
}

}  // namespace

void check_for_slurm() {
  if (!find_on_path("sbatch"))
    throw InputError(
        "sbatch is not on PATH. Submit from a login node, or use 'consilium run' on this machine");
}

std::string submit_script(const fs::path& run, const std::string& script) {
  const fs::path path = run / "job.sbatch";
  write_file(path, script);
  const auto [status, output] = run_to_end({.words = {"sbatch", "--parsable", path},
                                            .environment = outside_any_job(),
                                            .capture = Capture::output});
  if (status != 0)
    throw InputError("sbatch refused " + path.string() + "; its options follow -- in this command");
  // A site's wrapper may put words around the number.
  const size_t begin = std::min(output.find_first_of("0123456789"), output.size());
  std::string job = output.substr(begin, output.find_first_not_of("0123456789", begin) - begin);
  write_file(run / job_file, job + "\n");
  return job;
}

std::string submitted_job(const fs::path& run) {
  return exists_now(run / job_file) ? first_word(std::ifstream(run / job_file)) : "";
}

std::string job_state(const std::string& job) {
  if (job.empty() || !find_on_path("squeue")) return "";
  const auto [status, output] = run_to_end({.words = {"squeue", "--noheader", "--format=%T", "--jobs=" + job},
                                            .capture = Capture::output_and_errors});
  return status == 0 ? first_word(std::istringstream(output)) : "";
}

int run_and_requeue(const std::vector<std::string>& words, const fs::path& run) {
  const std::string job = variable("SLURM_JOB_ID");
  if (job.empty()) throw InputError("--requeue works only in a Slurm batch job");
  const DeferredStop stop;
  const int status = run_with_stops(words, stop);
  if (status != cluster::stopped_status && status <= 128) return status;
  // A cancelled job would come back to life, and Slurm requeues a preempted one itself.
  if (job_state(job) != "RUNNING") return status;
  if (note_requeue(run, job) > most_idle_requeues) {
    throw std::runtime_error(std::format(
        "job {} got no further in {} starts and is not requeued again. Give it more time or memory", job,
        most_idle_requeues + 1));
  }
  std::cerr << "requeueing job " << job << "\n";
  if (run_to_end({.words = {"scontrol", "requeue", job}}).status == 1)
    std::cerr << "Slurm did not requeue the job; submit it again to resume\n";
  return status;
}

}  // namespace consilium::launcher
