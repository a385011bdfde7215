#include "launcher/launch/worker_command.h"

#include <unistd.h>

#include <format>

#include "cluster/worker_program.h"
#include "launcher/launch/steps.h"

namespace consilium::launcher {
namespace {

/// Of the folder for MPI's session and shared-memory files.
fs::path mpi_stem(const fs::path& folder) {
  const fs::path parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path();
  return parent / std::format("{}-{}-", step_name(folder), getuid());
}

}  // namespace

WorkerCommand::WorkerCommand(const Site& site, int workers, const fs::path& folder,
                             std::vector<std::string> arguments)
    : starter_(choose_starter(workers, site.environment)) {
  Placement placement{
      .starter = starter_, .workers = workers, .step = step_name(folder), .gpu_nodes = site.gpu_nodes};
  if (starter_ == Starter::local_mpirun) {
    placement.mpi_folder = mpi_folder_.emplace(mpi_stem(folder)).path();
    placement.loopback_library = loopback_.emplace().path();
  }
  arguments.insert(arguments.begin(), cluster::worker_program());
  invocation_ = place_workers(placement, arguments, site.environment);
}

}  // namespace consilium::launcher
