#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/process.h"

namespace consilium::launcher {

/// The Slurm allocation that a process runs in.
struct Allocation {
  std::string job;
  int nodes = 1, tasks = 1;
  bool on_node = false;  ///< False in the shell that salloc opens on a login node.

  bool is_this_machine() const { return on_node && nodes == 1; }
};
std::optional<Allocation> allocation_in(const Environment& environment);

/// How many copies of this process srun or mpirun started.
int copies_started();

/// Nodes that have equally many of a job's GPUs.
struct GpuShare {
  std::string nodes;  ///< As Slurm abbreviates them: "n[1-2]".
  int gpus = 0;       ///< On each.
  bool operator==(const GpuShare&) const = default;
};
/// From what `scontrol --details show job` prints. Nodes without a GPU are left out.
std::vector<GpuShare> gpu_shares(const std::string& details, const std::string& job);

/// For each of the job's GPUs, the name of its node. Asks Slurm, since no variable tells that for every way
/// of requesting GPUs.
std::vector<std::string> gpu_nodes(const Allocation& allocation);

}  // namespace consilium::launcher
