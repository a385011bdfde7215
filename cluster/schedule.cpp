#include "cluster/schedule.h"

#include <algorithm>
#include <queue>

#include "cluster/scheduler.h"

namespace consilium::cluster {

double seconds_on(const Task& task, int width) {
  return task.seconds * (task.serial + (1 - task.serial) / width);
}

std::vector<double> longest_paths(const std::vector<Task>& tasks, std::vector<double> seconds) {
  std::vector<double> after(tasks.size());
  for (size_t task = tasks.size(); task-- > 0;) {
    seconds[task] += after[task];
    for (const int need : tasks[task].needs) after[need] = std::max(after[need], seconds[task]);
  }
  return seconds;
}

double least_seconds(const std::vector<Task>& tasks, int workers) {
  double work = 0;
  std::vector<double> shortest;
  for (const Task& task : tasks) {
    const int widest = std::min(std::max(task.width, task.max_width), workers);
    work += task.done ? 0 : task.seconds;
    shortest.push_back(task.done ? 0 : seconds_on(task, widest));
  }
  double least = work / workers;
  for (const double path : longest_paths(tasks, shortest)) least = std::max(least, path);
  return least;
}

double simulate(const std::vector<Task>& tasks, int workers) {
  using End = std::pair<double, int>;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends;
  Scheduler scheduler(tasks, workers);
  for (double now = 0;;) {
    for (const auto& [task, ranks] : scheduler.next(now))
      ends.emplace(now + seconds_on(tasks[task], ranks.size()), task);
    if (ends.empty()) return now;
    now = ends.top().first;
    scheduler.succeed(ends.top().second);
    ends.pop();
  }
}

}  // namespace consilium::cluster
