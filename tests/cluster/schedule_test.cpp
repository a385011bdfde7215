#include "cluster/schedule.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <set>

#include "base/random.h"
#include "cluster/cores.h"
#include "cluster/scheduler.h"
#include "cluster/watchdog.h"

namespace consilium::cluster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<int> started(Scheduler& scheduler, double now) {
  std::vector<int> tasks;
  for (const auto& start : scheduler.next(now)) tasks.push_back(start.task);
  return tasks;
}

std::vector<Task> random_tasks(Key key) {
  std::vector<Task> tasks(1 + key.with("count").below(60));
  for (int i = 0; i < tasks.size(); ++i) {
    const Key draw = key.with(i);
    tasks[i] = {
        .seconds = std::exp(5 * draw.with("seconds").uniform()),
        .width = draw.with("wide").below(4) == 0 ? 1 + static_cast<int>(draw.with("width").below(9)) : 1,
        .max_width = 1 + static_cast<int>(draw.with("most").below(8)),
        .done = draw.with("done").below(8) == 0};
    for (int need = 0; need < i; ++need) {
      if (draw.with(need).below(20) == 0) tasks[i].needs.push_back(need);
    }
  }
  return tasks;
}

TEST(Scheduler, StartsTheLongestPathFirstNotTheLongestTask) {
  const std::vector<Task> tasks = {{.seconds = 5}, {.seconds = 1}, {.seconds = 9, .needs = {1}}};
  Scheduler scheduler(tasks, 1);
  EXPECT_THAT(started(scheduler, 0), ElementsAre(1));
}

TEST(Scheduler, RunsEveryTaskOnceAfterItsNeedsOnWorkersOfItsOwn) {
  for (int seed = 0; seed < 300; ++seed) {
    const Key key(seed);
    std::vector<Task> tasks = random_tasks(key);
    const std::vector<Task> given = tasks;
    const int workers = 1 + key.with("workers").below(12);
    Scheduler scheduler(given, workers);
    std::map<int, std::vector<int>> running;
    std::set<int> busy;
    for (int now = 0; scheduler.open_tasks() > 0; ++now) {
      for (const auto& [task, ranks] : scheduler.next(now)) {
        ASSERT_FALSE(tasks[task].done || running.contains(task));
        ASSERT_EQ(ranks.size(), std::min(tasks[task].width, workers));
        for (const int need : tasks[task].needs) ASSERT_TRUE(tasks[need].done);
        for (const int rank : ranks) ASSERT_TRUE(rank < workers && busy.insert(rank).second);
        running[task] = ranks;
      }
      ASSERT_FALSE(running.empty());
      // Tasks end in an order that has nothing to do with their estimates.
      const auto ending = std::next(running.begin(), key.with(now).below(running.size()));
      scheduler.succeed(ending->first);
      tasks[ending->first].done = true;
      for (const int rank : ending->second) busy.erase(rank);
      running.erase(ending);
    }
    EXPECT_TRUE(std::ranges::all_of(tasks, &Task::done));
    EXPECT_DOUBLE_EQ(scheduler.share_done(), 1);
  }
}

TEST(Scheduler, FillsTheGapBeforeAWideTaskWithoutDelayingIt) {
  const std::vector<Task> tasks = {
      {.seconds = 100}, {.seconds = 150, .width = 2, .serial = 0}, {.seconds = 60}, {.seconds = 50}};
  Scheduler scheduler(tasks, 2);
  EXPECT_THAT(started(scheduler, 0), ElementsAre(0, 2));
  scheduler.succeed(2);
  EXPECT_THAT(started(scheduler, 60), IsEmpty());
  scheduler.succeed(0);
  EXPECT_THAT(started(scheduler, 100), ElementsAre(1));
}

TEST(Scheduler, WrongEstimatesDoNotStarveAWideTask) {
  std::vector<Task> tasks = {{.seconds = 10}, {.seconds = 15, .width = 2}};
  tasks.resize(200, {.seconds = 1});
  Scheduler scheduler(tasks, 2);
  ASSERT_THAT(started(scheduler, 0), ElementsAre(0, 2));
  scheduler.advance(0, 0.01);  // And there it stays, so its end always seems ten seconds away.
  int passed = 1;
  for (std::vector<int> last = {2}; !last.empty(); ++passed) {
    scheduler.succeed(last[0]);
    last = started(scheduler, passed);
  }
  EXPECT_LE(passed, 11);
}

TEST(Scheduler, AFailureRulesOutOnlyWhatNeedsIt) {
  const std::vector<Task> tasks = {
      {.seconds = 2}, {.seconds = 1}, {.needs = {0, 1}}, {.needs = {2}}, {.needs = {1}}};
  Scheduler scheduler(tasks, 2);
  scheduler.next(0);
  EXPECT_THAT(scheduler.fail(0), ElementsAre(2, 3));
  scheduler.succeed(1);
  EXPECT_THAT(started(scheduler, 1), ElementsAre(4));
}

TEST(Widen, SplitsAStragglerAndLeavesTheRest) {
  std::vector<Task> tasks(9, {.seconds = 1, .max_width = 8});
  tasks[4].seconds = 45;
  widen(tasks, 8);
  EXPECT_GE(tasks[4].width, 6);
  EXPECT_EQ(std::ranges::count(tasks, 1, &Task::width), 8);
  EXPECT_LT(simulate(tasks, 8), 10);
}

TEST(Widen, LeavesWorkThatFillsTheWorkers) {
  std::vector<Task> tasks(5, {.seconds = 1, .max_width = 8});
  widen(tasks, 2);
  EXPECT_EQ(std::ranges::count(tasks, 1, &Task::width), 5);
}

TEST(Widen, KeepsLimitsIgnoresWhatIsDoneAndNeverHarms) {
  for (int seed = 0; seed < 20; ++seed) {
    std::vector<Task> resumed = random_tasks(Key(seed)), fresh = resumed;
    for (Task& task : fresh) task.done = false;
    const std::vector<Task> before = fresh;
    const int workers = 1 + 2 * seed;
    widen(resumed, workers);
    widen(fresh, workers);
    for (size_t i = 0; i < fresh.size(); ++i) {
      EXPECT_EQ(fresh[i].width, resumed[i].width);
      EXPECT_GE(fresh[i].width, before[i].width);
      EXPECT_LE(fresh[i].width, std::max(before[i].width, std::min(before[i].max_width, workers)));
    }
    EXPECT_LE(simulate(fresh, workers), simulate(before, workers));
    EXPECT_GE(simulate(fresh, workers), least_seconds(before, workers) * (1 - 1e-9));
  }
}

TEST(Watchdog, BlamesTheRankThatOthersWaitFor) {
  const Vitals waits{.task = 0, .heard = 100, .stepped = 10, .waiting = true};
  const Vitals hangs{.task = 0, .heard = 100, .stepped = 11};
  const Vitals stopped_while_waiting{.task = 0, .heard = 12, .stepped = 12, .waiting = true};
  const Vitals slow{.task = 0, .heard = 100, .stepped = 99};
  EXPECT_EQ(frozen_rank({waits, hangs}, 100, 60), 1);
  EXPECT_EQ(frozen_rank({hangs, stopped_while_waiting}, 100, 60), 1);
  EXPECT_EQ(frozen_rank({waits, waits}, 100, 60), 0);
  EXPECT_EQ(frozen_rank({waits, slow, {.heard = 100}}, 100, 60), std::nullopt);
  EXPECT_EQ(frozen_rank({waits, slow, {.heard = 5}}, 100, 60), 2);
}

TEST(Cores, AreSharedEqually) {
  EXPECT_THAT(share_of({0, 4, 1, 5, 2}, 1, 2), ElementsAre(1, 5));
  EXPECT_THAT(share_of({0, 1}, 2, 3), IsEmpty());
}

}  // namespace
}  // namespace consilium::cluster
