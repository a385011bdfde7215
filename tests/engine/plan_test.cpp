#include <gtest/gtest.h>

#include <map>

#include "base/random.h"
#include "study/plan/plan.h"
#include "tests/engine/jobs.h"

namespace consilium::trainer {
namespace {

const study::Recipe augmented{.epochs = 10, .augment = {.rotate = 10}};

study::Work heads_on_frozen_backbones() {
  study::Job job = job_of(3000, 5);
  add_member(job, {"resnet18"}, "backbone", augmented);
  add_member(job, {"vgg16"}, "backbone", augmented);
  add_member(job, {"resnet18", "vgg16"}, "backbone", augmented);
  return {.jobs = {job}};
}

study::Work fine_tuning(int folds, const study::Recipe& recipe = augmented) {
  study::Job job = job_of(3000, folds);
  add_member(job, {"resnet18"}, "", recipe);
  return {.jobs = {job}};
}

TEST(Plan, CountsEachBackboneOnceAnEpochForAllFoldsAndMembers) {
  const study::Plan plan = study::plan_tasks(heads_on_frozen_backbones(), {.workers = 4});
  ASSERT_EQ(plan.sharing.size(), 2);
  for (const study::Plan::Sharing& sharing : plan.sharing) {
    EXPECT_EQ(sharing.fits, 10);
    EXPECT_EQ(sharing.images_computed, 3000 * 11);
  }
  for (const study::FitGroup& fit_group : plan.fit_groups) EXPECT_EQ(fit_group.fits.size(), 1);
}

TEST(Plan, ReadersOfFeaturesThatOutgrowTheCacheGoTogetherOnEveryWorker) {
  study::Work work = heads_on_frozen_backbones();
  work.resources.cache_bytes = 1 << 20;
  EXPECT_EQ(study::plan_tasks(work, {.workers = 3}).tasks.size(), 3);
}

TEST(Plan, AGpuTakesAsManyFitsAsItsMemoryAllows) {
  EXPECT_EQ(study::plan_tasks(fine_tuning(5), {.gpu = true, .bf16 = true, .memory_bytes = int64_t{40} << 30})
                .tasks.size(),
            1);
  EXPECT_EQ(study::plan_tasks(fine_tuning(5), {.gpu = true, .bf16 = true, .memory_bytes = int64_t{1} << 30})
                .tasks.size(),
            5);
}

TEST(Plan, FiveFoldsFillTwoWorkersWithoutReplicas) {
  const study::Plan plan = study::plan_tasks(fine_tuning(5), {.workers = 2});
  EXPECT_LT(plan.seconds, 0.53 * study::plan_tasks(fine_tuning(5), {.workers = 1}).seconds);
  for (const cluster::Task& task : plan.tasks) EXPECT_EQ(task.width, 1);
}

TEST(Plan, ALoneLongFitGetsReplicasUnlessItSaysOtherwise) {
  EXPECT_EQ(study::plan_tasks(fine_tuning(1), {.workers = 4}).tasks.at(0).width, 4);
  EXPECT_EQ(
      study::plan_tasks(fine_tuning(1, {.epochs = 10, .replicas = 2}), {.workers = 4}).tasks.at(0).width, 2);
  EXPECT_EQ(
      study::plan_tasks(fine_tuning(1, {.epochs = 10, .replicas = 2}), {.workers = 1}).tasks.at(0).width, 1);
}

TEST(Plan, GpuReplicasGoOnlyWhereTheyOutweighTheirSumsAndTheLostGraph) {
  study::Hardware cards{.workers = 4, .gpu = true, .bf16 = true, .memory_bytes = int64_t{80} << 30};
  const auto replicas = [&](const std::string& backbone, const study::Recipe& recipe) {
    study::Work work = fine_tuning(1, recipe);
    work.jobs[0].fits.clear();
    add_member(work.jobs[0], {backbone}, "", recipe);
    return study::plan_tasks(work, cards).tasks.at(0).width;
  };
  EXPECT_EQ(replicas("densenet201", {.epochs = 2000, .batch = 32}), 1);
  EXPECT_EQ(replicas("vgg16", {.epochs = 2000, .batch = 512}), 4);
  cards.has_replicas = false;
  EXPECT_EQ(replicas("vgg16", {.epochs = 2000, .batch = 512, .replicas = 2}), 1);
}

TEST(Plan, CoversEveryFitOnceAndAfterWhatItNeeds) {
  study::Work work = heads_on_frozen_backbones();
  study::Job& job = work.jobs[0];
  add_member(job, {"resnet18"}, "", augmented);
  for (int fold = 0; fold < 5; ++fold) job.fits[15 + fold].needs = {fold};
  for (int trial = 0; trial < 20; ++trial) {
    const Key key(trial);
    work.resources.cache_bytes = int64_t{1} << (20 + key.with(0).below(15));
    const study::Plan plan = study::plan_tasks(
        work, {.workers = 1 + static_cast<int>(key.with(1).below(24)), .gpu = trial % 2 == 0});
    std::map<int, double> covered;
    for (size_t task = 0; task < plan.tasks.size(); ++task) {
      for (const int need : plan.tasks[task].needs) EXPECT_LT(need, task);
      if (plan.fit_groups[task].extract_only) continue;
      for (const int fit : plan.fit_groups[task].fits) {
        for (const int need : job.fits[fit].needs) EXPECT_EQ(covered[need], 1);
        EXPECT_EQ(std::exchange(covered[fit], plan.fit_groups[task].until), plan.fit_groups[task].from);
      }
    }
    for (size_t fit = 0; fit < job.fits.size(); ++fit) EXPECT_EQ(covered[fit], 1);
  }
}

}  // namespace
}  // namespace consilium::trainer
