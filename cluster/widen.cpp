#include <algorithm>

#include "cluster/schedule.h"

namespace consilium::cluster {
namespace {

/// Replicas change rounding and estimates are rough, so a wider plan has to win by this factor.
constexpr double worthwhile = 0.98;

int wider(const Task& task, int workers) {
  return std::max(task.width, std::min({task.width + (task.width + 3) / 4, task.max_width, workers}));
}

struct Load {
  double work = 0;  ///< For each worker.
  double path = 0;
  std::vector<int> chain;  ///< The tasks on the longest path.
};

Load load_of(const std::vector<Task>& tasks, int workers) {
  Load load;
  std::vector<double> ends(tasks.size());
  std::vector<int> before(tasks.size(), -1);
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const int need : tasks[i].needs) {
      if (before[i] < 0 || ends[need] > ends[before[i]]) before[i] = need;
    }
    const int width = std::min(tasks[i].width, workers);
    const double seconds = seconds_on(tasks[i], width);
    ends[i] = seconds + (before[i] < 0 ? 0 : ends[before[i]]);
    load.work += seconds * width / workers;
  }
  const int last = std::ranges::max_element(ends) - ends.begin();
  load.path = ends[last];
  for (int task = last; task >= 0; task = before[task]) load.chain.push_back(task);
  return load;
}

/// Widens the task of the chain that saves most time for each added worker. False if none can grow.
bool shorten(std::vector<Task>& tasks, const std::vector<int>& chain, int workers) {
  const auto gain = [&](int index) {
    const Task& task = tasks[index];
    const int width = wider(task, workers);
    return (seconds_on(task, task.width) - seconds_on(task, width)) / std::max(1, width - task.width);
  };
  const int best = std::ranges::max(chain, {}, gain);
  if (gain(best) <= 0) return false;
  tasks[best].width = wider(tasks[best], workers);
  return true;
}

}  // namespace

void widen(std::vector<Task>& tasks, int workers) {
  if (tasks.empty()) return;
  std::vector<Task> trial = tasks;
  for (Task& task : trial) task.done = false;
  Load load = load_of(trial, workers);
  if (load.path <= load.work) return;

  double best = simulate(trial, workers), simulated_path = load.path;
  for (bool more = true; more;) {
    more = load.path > load.work / 4 && shorten(trial, load.chain, workers);
    load = load_of(trial, workers);
    if (more && load.path > simulated_path * worthwhile) continue;
    simulated_path = load.path;
    const double seconds = simulate(trial, workers);
    if (seconds > best * worthwhile) continue;
    best = seconds;
    for (size_t i = 0; i < tasks.size(); ++i) tasks[i].width = trial[i].width;
  }
}

}  // namespace consilium::cluster
