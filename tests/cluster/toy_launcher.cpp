// Starts the toy worker as `consilium run` starts the real one:
// `toy_launcher WORK_FILE FOLDER WORKERS FROZEN_SECONDS`.

#include "base/error.h"
#include "launcher/launch/launch.h"
#include "launcher/launch/run_lock.h"

int main(int count, char** words) {
  using namespace consilium;
  return exit_status_of([&] {
    if (count != 5) throw InputError("usage: toy_launcher WORK_FILE FOLDER WORKERS FROZEN_SECONDS");
    launcher::prepare_to_launch();
    const launcher::RunLock lock(words[2]);
    return static_cast<int>(
        launcher::launch_workers({words[1], words[2], std::stoi(words[3]), std::stod(words[4])}));
  });
}
