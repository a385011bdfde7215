#include "launcher/doctor/trial.h"

#include <unistd.h>

#include <format>
#include <sstream>

#include "base/awake_clock.h"
#include "base/shared_files.h"
#include "cluster/events.h"
#include "launcher/launch/stop_signals.h"
#include "launcher/launch/worker_command.h"

namespace consilium::launcher {
namespace {

using State = cluster::Observation::State;

fs::path stem_in(fs::path folder) {
  for (folder = fs::absolute(folder); !fs::exists(folder);) folder = folder.parent_path();
  return folder / std::format(".consilium-doctor-{}-{}-", cluster::host_name(), getpid());
}

void listen(const Invocation& invocation, double seconds, const DeferredStop& stop, Trial& trial) {
  Process workers(invocation);
  std::string output;
  for (AwakeClock clock; !workers.status() && !stop.requested() && trial.overdue_after == 0;) {
    output += workers.read(100);
    if (clock.now() > seconds) trial.overdue_after = seconds;
  }
  for (std::string rest; !(rest = workers.read(0)).empty();) output += rest;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    const auto observation = cluster::observation_in(line);
    observation ? trial.observations.push_back(*observation) : void(trial.other_output += line + "\n");
  }
}

}  // namespace

Trial run_trial(const Site& site, const TrialOptions& options) {
  const DeferredStop stop;
  const TemporaryFolder folder(stem_in(options.folder));
  write_file(folder / cluster::launchers_file, "");
  std::vector<std::string> arguments = {"doctor", folder.path(), options.device, options.precision};
  arguments.insert(arguments.end(), options.weights.begin(), options.weights.end());
  Trial trial{.workers = options.workers};
  listen(WorkerCommand(site, options.workers, folder.path(), arguments).invocation(), options.seconds, stop,
         trial);
  for (cluster::Observation& observation : trial.observations) {
    if (observation.check != "folder" || observation.state != State::passed) continue;
    if (exists_now(folder / observation.worker())) continue;
    observation.state = State::failed;
    observation.text = "what is written there does not reach the launcher";
  }
  return trial;
}

}  // namespace consilium::launcher
