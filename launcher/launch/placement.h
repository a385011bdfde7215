#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/launch/process.h"

namespace consilium::launcher {

/// The Slurm allocation that a process runs in.
struct Allocation {
  int nodes = 1, tasks = 1;
  bool on_node = false;  ///< False in the shell that salloc opens on a login node.
};
std::optional<Allocation> allocation_in(const Environment& environment);

/// How many copies of this process srun or mpirun started.
int copies_started();

enum class Starter { direct, local_mpirun, mpirun, srun };

/// On one machine: direct for one worker, else local_mpirun. Across nodes: srun if it has PMIx, else mpirun.
/// In an allocation, CONSILIUM_LAUNCHER may name "srun" or "mpirun" instead.
Starter choose_starter(int workers, const Environment& environment);

/// The command that runs `words` on every worker. local_mpirun keeps all of MPI's files in `mpi_folder`.
Invocation place_workers(Starter starter, int workers, const std::vector<std::string>& words,
                         const fs::path& mpi_folder, Environment environment);

}  // namespace consilium::launcher
