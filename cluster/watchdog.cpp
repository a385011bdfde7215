#include "cluster/watchdog.h"

#include <algorithm>
#include <tuple>

namespace consilium::cluster {

std::optional<int> frozen_rank(const std::vector<Vitals>& workers, double now, double limit) {
  const auto stands_still = [&](const Vitals& worker) { return now - worker.stepped > limit; };
  const auto overdue = [&](const Vitals& worker) {
    if (now - worker.heard > limit) return true;
    if (worker.task < 0 || !stands_still(worker)) return false;
    // Its last partner may have left the task before a pulse could tell that the wait is over.
    const bool alone = std::ranges::count(workers, worker.task, &Vitals::task) == 1;
    return !worker.waiting || std::ranges::all_of(workers, [&](const Vitals& other) {
      return (other.task != worker.task && !alone) || stands_still(other);
    });
  };
  const auto first = std::ranges::find_if(workers, overdue);
  if (first == workers.end()) return std::nullopt;
  if (first->task < 0) return first - workers.begin();

  const auto guilt = [&](const Vitals& worker) {
    return std::tuple(worker.task == first->task, now - worker.heard > limit / 2, !worker.waiting,
                      -worker.stepped);
  };
  return std::ranges::max_element(workers, {}, guilt) - workers.begin();
}

}  // namespace consilium::cluster
