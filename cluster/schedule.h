#pragma once

#include <string>
#include <vector>

namespace consilium::cluster {

struct Task {
  std::string name;
  double seconds = 0;      ///< Estimated, on one worker.
  std::vector<int> needs;  ///< Earlier tasks that must have succeeded.
  int width = 1;           ///< The workers that run it together.
  int max_width = 1;       ///< The most that widen() may give it.
  bool done = false;       ///< By an earlier start.
  /// The share of `seconds` that more workers do not shorten: the optimiser and the exchange of gradients.
  double serial = 0.05;
};

/// The task's estimated seconds on `width` workers, by Amdahl's law.
double seconds_on(const Task& task, int width);

/// For each task, its own `seconds` plus those of the longest chain of tasks that wait for it.
std::vector<double> longest_paths(const std::vector<Task>& tasks, std::vector<double> seconds);

/// No schedule ends sooner: the larger of all work over the workers, and the longest path when every task
/// has the widest group allowed.
double least_seconds(const std::vector<Task>& tasks, int workers);

/// Raises the widths of tasks that would otherwise end last because too few tasks can run beside them.
/// Ignores `done`, so that a resumed run gets the same widths.
void widen(std::vector<Task>& tasks, int workers);

/// Seconds until the last task ends, when the real scheduler runs them on a simulated clock.
double simulate(const std::vector<Task>& tasks, int workers);

}  // namespace consilium::cluster
