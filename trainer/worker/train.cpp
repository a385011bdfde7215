#include <cstring>
#include <format>
#include <iostream>

#include "base/digest.h"
#include "trainer/plan/processor.h"
#include "trainer/training/task.h"
#include "trainer/worker/subcommands.h"

namespace consilium::trainer {
namespace {

/// Rank 0's, so that all ranks make the same plan.
Hardware agree_on_hardware(const cluster::World& world, const Device& device, int threads) {
  const bool gpu = device.place.is_cuda();
  std::array own{Hardware{world.size(), threads, gpu, device.type == at::kBFloat16,
                          gpu ? device.free_bytes : worker_memory(machine_memory(), world.local_size())}};
  const std::string agreed = world.everyone().broadcast(std::string(bytes_of(own)));
  std::memcpy(own.data(), agreed.data(), sizeof own);
  return own[0];
}

}  // namespace

int train(const fs::path& work_file) {
  cluster::World world;
  const Work work = read_work(work_file);
  const Resources& resources = work.resources;
  const int cores = world.bind_cores(), threads = resources.threads > 0 ? resources.threads : cores;
  const Device device = open_device(resources.device, resources.precision, threads, world.local_rank());

  const fs::path features = work.jobs.at(0).scratch / "features";
  // A crash of the machine may have left files there that were never synced.
  if (world.rank() == 0) fs::remove_all(features);
  const Hardware hardware = agree_on_hardware(world, device, threads);
  const Plan plan = plan_tasks(work, hardware);
  if (world.rank() == 0) {
    std::cerr << std::format("Training on {} in {}; workers: {}, threads each: {}\n", device.name(),
                             device.precision(), world.size(), threads);
  }

  std::map<int, Fronts> fronts;
  return world.run(plan.tasks, {work.folder, resources.frozen_seconds}, [&](cluster::Assignment& assignment) {
    const Cohort& cohort = plan.cohorts[assignment.task];
    const Job& job = work.jobs[cohort.job];
    if (!fronts.contains(cohort.job)) fronts[cohort.job] = find_fronts(job);
    run_task({job, fronts[cohort.job], resources, hardware, device, cohort, assignment, features});
  });
}

}  // namespace consilium::trainer
