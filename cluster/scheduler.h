#pragma once

#include <limits>
#include <map>
#include <set>
#include <vector>

#include "cluster/schedule.h"

namespace consilium::cluster {

/// Decides which task runs on which workers, and reads no clock. Ready tasks start longest path first.
/// When the first of them lacks workers, others pass it only if they should not delay it, and only up to a
/// time that is fixed then, so that wrong estimates cannot starve it either.
class Scheduler {
 public:
  /// `tasks` outlives the scheduler. A task wider than `workers` gets them all.
  Scheduler(const std::vector<Task>& tasks, int workers);

  struct Start {
    int task = 0;
    std::vector<int> ranks;  ///< Ascending, and as close together as possible: neighbours share a node.
  };
  /// The tasks to start now. They count as running from here on.
  std::vector<Start> next(double now);

  /// These three take a running task.
  void advance(int task, double share);
  void succeed(int task);
  /// Returns the tasks that now cannot run.
  std::vector<int> fail(int task);

  /// Tasks that have neither ended nor been ruled out.
  int open_tasks() const;
  /// Of all estimated work, with that of earlier starts.
  double share_done() const;
  /// In the seconds of the estimates.
  double seconds_left() const;

 private:
  struct Entry {
    int width = 1, missing = 0;
    double seconds = 0, path = 0, share = 0, began = 0;
    double passable_until = std::numeric_limits<double>::infinity();
    bool open = true;
    std::vector<int> dependents;
  };
  /// What may pass a waiting task: a task that ends by `until`, or one that fits in `spare` workers.
  struct Gap {
    double until = 0;
    int spare = 0;
  };

  Gap reserve(int task, double now);
  std::vector<int> take_ranks(int count);
  void release(int task);

  const std::vector<Task>& tasks_;
  int workers_;
  std::vector<Entry> entries_;
  std::set<std::pair<double, int>> ready_;  ///< By minus the path.
  std::map<int, std::vector<int>> running_;
  std::vector<int> free_;
};

}  // namespace consilium::cluster
