// Starts the toy worker as `consilium run` starts the real one:
// `toy_launcher WORK_FILE FOLDER WORKERS FROZEN_SECONDS`. With 0 workers, a Slurm allocation gives their
// number, as it does for a study on GPUs.

#include "base/error.h"
#include "launcher/launch/launch.h"
#include "run/run_lock.h"

int main(int count, char** words) {
  using namespace consilium;
  return exit_status_of([&] {
    if (count != 5) throw InputError("usage: toy_launcher WORK_FILE FOLDER WORKERS FROZEN_SECONDS");
    launcher::prepare_to_launch();
    const run::RunLock lock(words[2]);
    const launcher::Site site = launcher::find_site();
    int workers = std::stoi(words[3]);
    if (workers == 0) workers = launcher::allocated_workers(site, /*on_gpus=*/true).value();
    return static_cast<int>(
        launcher::launch_workers(site, {words[1], words[2], workers, std::stod(words[4])}));
  });
}
