#pragma once

#include <string>
#include <vector>

#include "base/process.h"

namespace consilium::launcher {

enum class Starter { direct, local_mpirun, mpirun, srun };

/// On one machine: direct for one worker, else local_mpirun. Across nodes: srun if it has PMIx, else mpirun.
/// In an allocation, CONSILIUM_LAUNCHER may name "srun" or "mpirun" instead.
Starter choose_starter(int workers, const Environment& environment);

/// Whether the workers then run in a step of the Slurm job.
inline bool makes_step(Starter starter) { return starter == Starter::srun || starter == Starter::mpirun; }

/// Takes back child_environment()'s setting of `memory_hooks`, for a child that leads to several nodes.
void restore_memory_hooks(Environment& environment);

struct Placement {
  Starter starter = Starter::direct;
  int workers = 1;
  fs::path mpi_folder;           ///< local_mpirun keeps all of MPI's files there.
  std::string loopback_library;  ///< local_mpirun preloads it.
  /// For a step: its name, and the node of each of the job's GPUs.
  std::string step;
  std::vector<std::string> gpu_nodes;
};

/// The command that runs `words` on every worker. If the job has a GPU for each, a node gets as many workers
/// as it has GPUs, and each of them sees all of those, as NCCL needs.
Invocation place_workers(const Placement& placement, const std::vector<std::string>& words,
                         Environment environment);

}  // namespace consilium::launcher
