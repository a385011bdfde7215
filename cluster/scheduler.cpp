#include "cluster/scheduler.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

namespace consilium::cluster {

Scheduler::Scheduler(const std::vector<Task>& tasks, int workers)
    : tasks_(tasks), workers_(workers), entries_(tasks.size()), free_(workers) {
  std::iota(free_.begin(), free_.end(), 0);
  std::vector<double> seconds;
  for (int task = 0; task < tasks.size(); ++task) {
    Entry& entry = entries_[task];
    entry.open = !tasks[task].done;
    entry.width = std::clamp(tasks[task].width, 1, workers);
    entry.seconds = entry.open ? seconds_on(tasks[task], entry.width) : 0;
    seconds.push_back(entry.seconds);
    for (const int need : tasks[task].needs) {
      if (need < 0 || need >= task) throw std::logic_error(tasks[task].name + " needs no earlier task");
      if (!entry.open || tasks[need].done) continue;
      entries_[need].dependents.push_back(task);
      ++entry.missing;
    }
  }
  const auto paths = longest_paths(tasks, seconds);
  for (int task = 0; task < tasks.size(); ++task) {
    entries_[task].path = paths[task];
    if (entries_[task].open && entries_[task].missing == 0) ready_.emplace(-paths[task], task);
  }
}

std::vector<Scheduler::Start> Scheduler::next(double now) {
  std::vector<Start> starts;
  std::optional<Gap> gap;
  for (auto place = ready_.begin(); place != ready_.end() && !free_.empty();) {
    const int task = place->second;
    Entry& entry = entries_[task];
    const bool fits = entry.width <= free_.size();
    if (!fits && !gap) gap = reserve(task, now);
    const bool outlasts_gap = gap && now + entry.seconds > gap->until;
    if (!fits || (outlasts_gap && entry.width > gap->spare)) {
      ++place;
      continue;
    }
    if (outlasts_gap) gap->spare -= entry.width;
    entry.began = now;
    running_[task] = take_ranks(entry.width);
    starts.push_back({task, running_[task]});
    place = ready_.erase(place);
  }
  return starts;
}

Scheduler::Gap Scheduler::reserve(int task, double now) {
  std::vector<std::pair<double, int>> ends;
  for (const auto& [other, ranks] : running_) {
    const Entry& entry = entries_[other];
    const double end =
        entry.share > 0 ? now + entry.seconds * (1 - entry.share) : entry.began + entry.seconds;
    ends.emplace_back(end, ranks.size());
  }
  std::ranges::sort(ends);
  Entry& waiting = entries_[task];
  Gap gap{.until = now, .spare = static_cast<int>(free_.size()) - waiting.width};
  for (auto end = ends.begin(); gap.spare < 0; ++end) gap = {end->first, gap.spare + end->second};
  gap.until = waiting.passable_until = std::min(gap.until, waiting.passable_until);
  return gap;
}

std::vector<int> Scheduler::take_ranks(int count) {
  auto best = free_.begin();
  for (auto first = best; first + count <= free_.end() && count > 1; ++first) {
    if (first[count - 1] - first[0] < best[count - 1] - best[0]) best = first;
  }
  std::vector<int> ranks(best, best + count);
  free_.erase(best, best + count);
  return ranks;
}

void Scheduler::advance(int task, double share) { entries_[task].share = std::clamp(share, 0.0, 1.0); }

void Scheduler::release(int task) {
  for (const int rank : running_.at(task)) free_.insert(std::ranges::lower_bound(free_, rank), rank);
  running_.erase(task);
  entries_[task].open = false;
}

void Scheduler::succeed(int task) {
  release(task);
  for (const int dependent : entries_[task].dependents) {
    if (--entries_[dependent].missing == 0) ready_.emplace(-entries_[dependent].path, dependent);
  }
}

std::vector<int> Scheduler::fail(int task) {
  release(task);
  std::vector<int> ruled_out = {task};
  for (size_t i = 0; i < ruled_out.size(); ++i) {
    for (const int dependent : entries_[ruled_out[i]].dependents) {
      if (std::exchange(entries_[dependent].open, false)) ruled_out.push_back(dependent);
    }
  }
  ruled_out.erase(ruled_out.begin());
  return ruled_out;
}

int Scheduler::open_tasks() const { return std::ranges::count_if(entries_, &Entry::open); }

double Scheduler::share_done() const {
  double all = 0, left = 0;
  for (size_t task = 0; task < tasks_.size(); ++task) {
    all += tasks_[task].seconds;
    if (entries_[task].open) left += tasks_[task].seconds * (1 - entries_[task].share);
  }
  return all > 0 ? 1 - left / all : open_tasks() == 0;
}

double Scheduler::seconds_left() const {
  double work = 0, path = 0;
  for (const Entry& entry : entries_) {
    if (!entry.open) continue;
    work += entry.seconds * entry.width * (1 - entry.share);
    path = std::max(path, entry.path - entry.seconds * entry.share);
  }
  return std::max(work / workers_, path);
}

}  // namespace consilium::cluster
