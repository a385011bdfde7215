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
};

/// Raises the widths of tasks that would otherwise end last because too few tasks can run beside them.
/// Ignores `done`, so that a resumed run gets the same widths.
void widen(std::vector<Task>& tasks, int workers);

/// Seconds until the last task ends, when the real scheduler runs them on a simulated clock.
double simulate(const std::vector<Task>& tasks, int workers);

}  // namespace consilium::cluster
