#include <algorithm>
#include <cmath>

#include "base/random.h"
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

/// What a plan is judged by. The work that replicas add counts a little, so that needless ones are dropped.
double cost_of(const std::vector<Task>& tasks, int workers) {
  return simulate(tasks, workers) + load_of(tasks, workers).work / 10;
}

/// The best of the plans met while widening the longest path step by step.
std::vector<Task> along_longest_paths(std::vector<Task> trial, int workers) {
  std::vector<Task> best = trial;
  Load load = load_of(trial, workers);
  double least = cost_of(trial, workers), tried_path = load.path;
  for (bool more = true; more;) {
    more = load.path > load.work / 4 && shorten(trial, load.chain, workers);
    load = load_of(trial, workers);
    if (more && load.path > tried_path * worthwhile) continue;
    tried_path = load.path;
    if (const double cost = cost_of(trial, workers); cost < least) {
      least = cost;
      best = trial;
    }
  }
  return best;
}

/// Gives one task another width, and with it some or all of those like it, such as its other folds.
void vary(std::vector<Task>& trial, const std::vector<Task>& given, const std::vector<int>& free, int workers,
          Key key) {
  const Task& chosen = given[free[key.with("task").below(free.size())]];
  const int most = std::min(chosen.max_width, workers);
  const int width = chosen.width + key.with("width").below(most - chosen.width + 1);
  const double share_alike = key.with("company").uniform() * 2;
  for (const int index : free) {
    const Task& task = given[index];
    const bool alike = std::abs(task.seconds - chosen.seconds) <= 0.02 * chosen.seconds;
    if (&task == &chosen || (alike && key.with(index).uniform() < share_alike))
      trial[index].width = std::clamp(width, task.width, std::min(task.max_width, workers));
  }
}

/// Short paths are not enough: groups must also pack well. That has no formula, so this anneals, with keyed
/// draws and a bounded effort.
std::vector<Task> packed(std::vector<Task> best, const std::vector<Task>& given, int workers) {
  std::vector<int> free;
  for (int i = 0; i < given.size(); ++i) {
    if (std::min(given[i].max_width, workers) > given[i].width) free.push_back(i);
  }
  const int steps = std::min(100 * free.size(), 400'000 / given.size());
  std::vector<Task> current = best;
  double least = cost_of(best, workers), present = least;
  for (int step = 0; step < steps; ++step) {
    std::vector<Task> trial = current;
    vary(trial, given, free, workers, Key(step));
    const double cost = cost_of(trial, workers);
    if (cost > present * (1 + 0.01 * (steps - step) / steps)) continue;
    current = std::move(trial);
    present = cost;
    if (cost < least) best = current;
    least = std::min(least, cost);
  }
  return best;
}

}  // namespace

void widen(std::vector<Task>& tasks, int workers) {
  if (tasks.empty()) return;
  std::vector<Task> given = tasks;
  for (Task& task : given) {
    task.name.clear();  // Cheaper to copy.
    task.done = false;
  }
  if (const Load load = load_of(given, workers); load.path <= load.work) return;
  const std::vector<Task> best = packed(along_longest_paths(given, workers), given, workers);
  if (simulate(best, workers) > simulate(given, workers) * worthwhile) return;
  for (size_t i = 0; i < tasks.size(); ++i) tasks[i].width = best[i].width;
}

}  // namespace consilium::cluster
