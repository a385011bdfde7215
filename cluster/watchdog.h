#pragma once

#include <optional>
#include <vector>

namespace consilium::cluster {

/// What the coordinator knows of a worker's health.
struct Vitals {
  int task = -1;
  double heard = 0;      ///< When its process last sent anything.
  double stepped = 0;    ///< When its task last got on.
  bool waiting = false;  ///< For another rank of its group.
};

/// The rank to blame, if a process has been silent or a task has stood still for more than `limit` seconds.
/// A rank that only waits for a frozen one is not blamed.
std::optional<int> frozen_rank(const std::vector<Vitals>& workers, double now, double limit);

}  // namespace consilium::cluster
