#include "launcher/launch/attempt.h"

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <format>

#include "base/awake_clock.h"
#include "base/temporary_folder.h"
#include "launcher/launch/allocation.h"
#include "launcher/launch/display.h"

#include "cluster/worker_program.h"
#include "launcher/launch/placement.h"
#include "launcher/launch/steps.h"

namespace consilium::launcher {
namespace {

using cluster::Outcome;

/// Loading the libraries from a busy shared file system can take this long, however short the time-out.
constexpr double least_start_seconds = 60;

/// Of the folder for MPI's session and shared-memory files.
fs::path mpi_stem(const fs::path& run) {
  const fs::path parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path();
  return parent / std::format("{}-{}-", step_name(run), getuid());
}

class Watch {
 public:
  Watch(const run::WorkerLaunch& launch, const Invocation& invocation)
      : launch_(launch),
        by_srun_(invocation.words[0] == "srun"),
        earlier_start_(cluster::read_progress(launch.folder).value_or(cluster::Progress()).started),
        display_(launch.folder),
        workers_(invocation) {}

  Attempt follow(const DeferredStop& stop) {
    while (!workers_.status()) {
      display_.relay(workers_.read(100));
      const double now = clock_.now();
      if (now - looked_ >= cluster::progress_seconds / 2 || stop.requested()) look(now);
      if (stop.requested() && !pass_on_stop(now, stop.insisted())) workers_.terminate();
      if (now - heard_ > patience()) {
        if (!progress_) silence_ = std::format("the workers have not started within {:.0f} s", now - heard_);
        if (progress_ && progress_->outcome == Outcome::running)
          silence_ = std::format("rank 0 has been silent for {:.0f} s", now - heard_);
        workers_.terminate();
      }
    }
    for (std::string rest; !(rest = workers_.read(0)).empty();) display_.relay(rest);
    look(clock_.now());
    Attempt result = judge({*workers_.status(), progress_, silence_, stop.requested(), by_srun_});
    result.started = progress_.has_value();
    result.tasks_done = progress_ ? progress_->done : 0;
    return result;
  }

 private:
  void look(double now) {
    looked_ = now;
    auto latest = cluster::read_progress(launch_.folder);
    if (latest && latest->started != earlier_start_) {
      if (!progress_ || latest->time != progress_->time) heard_ = now;
      progress_ = std::move(latest);
    }
    if (progress_) display_.update(*progress_);
  }

  double patience() const {
    if (!progress_) return std::max(launch_.frozen_seconds, least_start_seconds);
    // A little later than the coordinator, which can say more about a frozen task on rank 0.
    const double limit = launch_.frozen_seconds + 4 * cluster::progress_seconds;
    return progress_->outcome == Outcome::running ? limit : cluster::grace_seconds;
  }

  /// Returns whether the workers are worth waiting for.
  bool pass_on_stop(double now, bool insisted) {
    // Until they report, they have nothing to save, and mpirun may not yet survive the signal.
    if (!progress_ || insisted) return false;
    if (!stopped_) {
      stopped_ = now;
      display_.say("saving checkpoints before stopping");
      workers_.signal(SIGUSR1);
    }
    return now - *stopped_ < cluster::grace_seconds + 1;
  }

  const run::WorkerLaunch& launch_;
  bool by_srun_;
  double earlier_start_;
  Display display_;
  Process workers_;
  AwakeClock clock_;
  std::optional<cluster::Progress> progress_;  ///< Of this start.
  double looked_ = 0, heard_ = 0;
  std::optional<double> stopped_;
  std::string silence_;
};

}  // namespace

Attempt judge(const Evidence& evidence) {
  const auto& [status, progress, silence, stop_requested, by_srun] = evidence;
  const Outcome reported = progress ? progress->outcome : Outcome::running;
  const int signal = status > 128 && status <= 128 + SIGRTMAX ? status - 128 : 0;
  if (!silence.empty()) return {Outcome::lost, silence};
  if (reported == Outcome::done || reported == Outcome::incomplete || reported == Outcome::lost)
    return {reported, progress->error};
  // mpirun gives the status of the first rank to end, and sends the others SIGTERM, which they report as a
  // stop. srun gives the highest status, which may be that of a rank that it killed itself.
  if (reported != Outcome::running && (by_srun || signal == 0)) return {reported, progress->error};
  if (stop_requested || status == cluster::stopped_status || signal == SIGUSR1 || signal == SIGTERM)
    return {Outcome::stopped};
  if (signal != 0) return {Outcome::lost, std::format("a worker ended by a signal ({})", strsignal(signal))};
  if (status == 2) return {Outcome::bad_input};
  // Under srun, the death of a rank can come as any status.
  const bool cannot_start = !progress && !by_srun && status != static_cast<int>(Outcome::lost);
  if (status == 1 || cannot_start) return {Outcome::failed};
  return {Outcome::lost, std::format("the workers ended with status {}", status)};
}

Attempt attempt(const run::WorkerLaunch& launch, const DeferredStop& stop, bool is_restart) {
  const Environment environment = child_environment();
  Placement placement{choose_starter(launch.workers, environment), launch.workers};
  std::optional<TemporaryFolder> mpi_folder;
  if (placement.starter == Starter::local_mpirun)
    placement.mpi_folder = mpi_folder.emplace(mpi_stem(launch.folder)).path();
  const auto allocation = makes_step(placement.starter) ? allocation_in(environment) : std::nullopt;
  if (allocation) {
    placement.step = step_name(launch.folder);
    placement.gpu_nodes = gpu_nodes(*allocation);
    end_steps(allocation->job, launch.folder);  // Those of a launcher that was killed.
  }
  remove_unfinished_files(launch.folder);

  const std::vector<std::string> words = {cluster::worker_program(), "train", fs::absolute(launch.work_file)};
  Attempt result = Watch(launch, place_workers(placement, words, environment)).follow(stop);
  if (!allocation) return result;
  const bool ended = end_steps(allocation->job, launch.folder);
  const bool finished = result.outcome == Outcome::done || result.outcome == Outcome::incomplete;
  // No restart helps on these nodes. After a stop, a batch job is requeued and gets others.
  if (!finished && !stop.requested() && (!ended || (is_restart && !result.started)))
    return {Outcome::stopped, "a node of this job seems to have failed"};
  return result;
}

}  // namespace consilium::launcher
