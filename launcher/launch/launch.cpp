#include "launcher/launch/launch.h"

#include <cstdio>
#include <format>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cluster/events.h"
#include "launcher/launch/allocation.h"
#include "launcher/launch/attempt.h"

namespace consilium::launcher {

using cluster::Outcome;

void prepare_to_launch(std::string_view command) {
  exit_on_stop_signals();
  if (const int copies = copies_started(); copies > 1) {
    throw InputError(std::format(
        "srun or mpirun started {0} copies of this command, but it starts its own workers. Leave srun or "
        "mpirun out, also in a batch script: consilium {1} -n {0}",
        copies, command));
  }
}

Outcome launch_workers(const Site& site, const run::WorkerLaunch& launch) {
  const DeferredStop stop;
  for (int starts = 0, restarts = 0, most_done = 0;; ++starts, ++restarts) {
    const auto [outcome, cause, tasks_done] = attempt(site, launch, stop, starts > 0);
    constexpr const char* remedy =
        "training ended with the error above. Mend it and run the same command again";
    if (outcome == Outcome::bad_input) throw InputError(remedy);
    if (outcome == Outcome::failed) throw std::runtime_error(remedy);
    if (outcome == Outcome::stopped || stop.requested()) {
      std::fprintf(stderr, "%s%s%s", cause.c_str(), cause.empty() ? "" : "; ", how_to_resume);
      return Outcome::stopped;
    }
    if (outcome != Outcome::lost) return outcome;

    if (tasks_done > most_done) restarts = 0;
    most_done = std::max(most_done, tasks_done);
    if (restarts >= launch.restarts) {
      throw std::runtime_error(std::format(
          "{}; giving up after {} restarts. If memory ran out, use fewer workers. The same command resumes",
          cause, restarts));
    }
    cluster::EventLog(launch.folder).write({{"event", "restart"}, {"cause", cause}});
    std::fprintf(stderr, "%s; restarting (%d of %d)\n", cause.c_str(), restarts + 1, launch.restarts);
  }
}

}  // namespace consilium::launcher
