#pragma once

#include "launcher/launch/allocation.h"

namespace consilium::launcher {

/// Where this process can start workers: on its machine, or in its Slurm allocation.
struct Site {
  Environment environment;
  std::optional<Allocation> allocation;
  /// For each GPU of the job, its node. Empty too if the workers need no step of their own.
  std::vector<std::string> gpu_nodes;

  /// False in an allocation that has other nodes than this machine.
  bool is_this_machine() const { return !allocation || allocation->is_this_machine(); }
};

/// Asks Slurm, so call it once.
Site find_site();

/// The default for `-n` in a Slurm allocation: a worker for each task. One task a node stands for nodes to
/// fill: that gives a worker for each GPU if they may train `on_gpus`, and nothing for this machine alone.
std::optional<int> allocated_workers(const Site& site, bool on_gpus);

}  // namespace consilium::launcher
