#include "launcher/launch/attempt.h"

#include <csignal>
#include <cstring>
#include <format>

#include "base/awake_clock.h"
#include "launcher/launch/display.h"
#include "launcher/launch/steps.h"
#include "launcher/launch/worker_command.h"

namespace consilium::launcher {
namespace {

using cluster::Outcome;

/// Loading the libraries from a busy shared file system can take this long, however short the time-out.
constexpr double least_start_seconds = 60;

class Watch {
 public:
  Watch(const run::WorkerLaunch& launch, const Invocation& invocation)
      : launch_(launch),
        by_srun_(invocation.words[0] == "srun"),
        earlier_start_(cluster::read_progress(launch.folder).value_or(cluster::Progress()).started),
        display_(launch.folder),
        workers_(invocation) {}

  Evidence follow(const DeferredStop& stop) {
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
    return {*workers_.status(), progress_, silence_, stop.requested(), by_srun_};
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

Attempt judge_workers(const Evidence& evidence) {
  const auto& [status, progress, silence, stop_requested, by_srun, step_remains, restart_in_job] = evidence;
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

}  // namespace

Attempt judge(const Evidence& evidence) {
  Attempt result = judge_workers(evidence);
  const bool finished = result.outcome == Outcome::done || result.outcome == Outcome::incomplete;
  const bool node_failed = evidence.step_remains || (evidence.restart_in_job && !evidence.progress);
  // No restart helps on these nodes. After a stop, a batch job is requeued and gets others.
  if (node_failed && !finished && !evidence.stop_requested)
    result = {Outcome::stopped, "a node of this job seems to have failed"};
  result.tasks_done = evidence.progress ? evidence.progress->done : 0;
  return result;
}

Attempt attempt(const Site& site, const run::WorkerLaunch& launch, const DeferredStop& stop,
                bool is_restart) {
  const WorkerCommand command(site, launch.workers, launch.folder, {"train", fs::absolute(launch.work_file)});
  const bool in_step = makes_step(command.starter());
  if (in_step) end_steps(site.allocation->job, launch.folder);  // Those of a launcher that was killed.
  remove_unfinished_files(launch.folder);
  Evidence evidence = Watch(launch, command.invocation()).follow(stop);
  evidence.step_remains = in_step && !end_steps(site.allocation->job, launch.folder);
  evidence.restart_in_job = in_step && is_restart;
  evidence.stop_requested = stop.requested();
  return judge(evidence);
}

}  // namespace consilium::launcher
