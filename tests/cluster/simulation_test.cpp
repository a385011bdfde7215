// The real planner and scheduler on a simulated clock. It prints the table of docs/slurm.md.

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <iostream>

#include "run/study_job.h"
#include "study/plan/fit_groups.h"
#include "study/plan/plan.h"

namespace consilium::launcher {
namespace {

study::Work all_papers(int images) {
  const study::Study study = study::load_study("all-papers", {});
  const std::vector<std::string> classes = {"covid", "normal", "pneumonia"};
  std::vector<data::Sample> samples;
  samples.reserve(images);
  for (int i = 0; i < images; ++i) {
    const std::string name = std::to_string(i);
    samples.push_back({.id = name, .label = i % 3, .group = name, .digest = digest(name)});
  }
  run::WeightFiles weights;
  for (const study::Member& member : study.members) {
    for (const std::string& backbone : member.backbone)
      weights[run::weights_name(member, backbone)].identity = backbone;
  }
  const auto folds = data::make_splits(samples, classes, study.split).folds;
  return {.resources = study.resources, .jobs = {run::make_job(study, samples, classes, folds, weights).job}};
}

/// Each fit as a task by itself, free of what the plan's grouping and slicing cost or forbid.
std::vector<cluster::Task> bare_fits(study::Work work, const study::Hardware& hardware) {
  work.resources.members_per_gpu = 1;
  work.resources.cache_bytes = int64_t{1} << 60;
  const study::Job& job = work.jobs[0];
  const study::Costed costed(job, work.resources, hardware);
  const study::Plan alone = study::plan_tasks(work, hardware);
  std::vector<cluster::Task> tasks(job.fits.size());
  for (size_t i = 0; i < alone.tasks.size(); ++i) {
    if (alone.fit_groups[i].extract_only) continue;
    const int fit = alone.fit_groups[i].fits[0];
    tasks[fit] = {.seconds = costed.seconds(fit),
                  .needs = job.fits[fit].needs,
                  .max_width = alone.tasks[i].max_width,
                  .serial = alone.tasks[i].serial};
  }
  return tasks;
}

TEST(Simulation, AllPapersStaysWithin15PercentOfTheBound) {
  const study::Work work = all_papers(3000);
  std::cout << work.jobs[0].fits.size() << " fits\n"
            << "| Workers | Tasks | Widest group | Simulated | Lower bound | Above it |\n";
  for (const bool gpu : {true, false}) {
    for (const int workers : {8, 64, 256}) {
      const study::Hardware hardware{workers, gpu ? 4 : 8, gpu, true, int64_t{gpu ? 80 : 32} << 30};
      const study::Plan plan = study::plan_tasks(work, hardware);
      const double seconds = cluster::simulate(plan.tasks, workers);
      const double bound = cluster::least_seconds(bare_fits(work, hardware), workers);
      std::cout << std::format("| {} {} | {} | {} | {:.0f} s | {:.0f} s | {:.1f}% |\n", workers,
                               gpu ? "GPUs" : "CPU workers", plan.tasks.size(),
                               std::ranges::max(plan.tasks, {}, &cluster::Task::width).width, seconds, bound,
                               100 * (seconds / bound - 1));
      EXPECT_LE(seconds, 1.15 * bound);
    }
  }
}

}  // namespace
}  // namespace consilium::launcher
