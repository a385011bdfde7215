#include "launcher/launch/attempt.h"

#include <csignal>
#include <cstring>
#include <format>

#include "cluster/awake_clock.h"
#include "cluster/progress.h"
#include "launcher/launch/display.h"
#include "launcher/launch/mpi_folder.h"
#include "launcher/launch/placement.h"
#include "launcher/launch/worker_program.h"

namespace consilium::launcher {
namespace {

using cluster::Outcome;

/// Loading the libraries from a busy shared file system can take this long, however short the time-out.
constexpr double least_start_seconds = 60;

class Watch {
 public:
  Watch(const Launch& launch, const Invocation& invocation)
      : launch_(launch),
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
        silence_ = progress_ ? std::format("rank 0 has been silent for {:.0f} s", now - heard_)
                             : std::format("the workers have not started within {:.0f} s", now - heard_);
        workers_.terminate();
      }
    }
    for (std::string rest; !(rest = workers_.read(0)).empty();) display_.relay(rest);
    look(clock_.now());
    return verdict(*workers_.status(), stop.requested());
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

  Attempt verdict(int status, bool stop_requested) const {
    Attempt result{.finished_a_task = progress_ && progress_->done > progress_->done_before};
    // srun gives the highest status of its tasks, which may be that of a bystander that it killed.
    if (progress_ && progress_->outcome != Outcome::running) {
      result.outcome = progress_->outcome;
      result.cause = progress_->error;
    } else if (stop_requested || status == cluster::stopped_status ||
               (!progress_ && is_stop_signal(status - 128))) {
      result.outcome = Outcome::stopped;
    } else if (!silence_.empty()) {
      result.cause = silence_;
    } else if (status == 1 || status == 2) {
      result.outcome = static_cast<Outcome>(status);
    } else if (status > 128 && status <= 128 + SIGRTMAX) {
      result.cause = std::format("a worker ended by a signal ({})", strsignal(status - 128));
    } else {
      result.cause = std::format("the workers ended with status {}", status);
    }
    return result;
  }

  static bool is_stop_signal(int number) { return number == SIGUSR1 || number == SIGTERM; }

  const Launch& launch_;
  double earlier_start_;
  Display display_;
  Process workers_;
  cluster::AwakeClock clock_;
  std::optional<cluster::Progress> progress_;  ///< Of this start.
  double looked_ = 0, heard_ = 0;
  std::optional<double> stopped_;
  std::string silence_;
};

}  // namespace

Attempt attempt(const Launch& launch, const DeferredStop& stop) {
  const Environment environment = child_environment();
  const Starter starter = choose_starter(launch.workers, environment);
  std::optional<MpiFolder> mpi_folder;
  if (starter == Starter::local_mpirun) mpi_folder.emplace(launch.folder);
  const std::vector<std::string> words = {worker_program(), "train", fs::absolute(launch.work_file)};
  const fs::path mpi_files = mpi_folder ? mpi_folder->path() : fs::path();
  return Watch(launch, place_workers(starter, launch.workers, words, mpi_files, environment)).follow(stop);
}

}  // namespace consilium::launcher
