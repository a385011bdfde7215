#include <cstring>
#include <format>
#include <iostream>

#include "base/digest.h"
#include "base/shared_folders.h"
#include "study/plan/processor.h"
#include "trainer/engine/plain_errors.h"
#include "trainer/training/task.h"
#include "trainer/worker/common_device.h"
#include "trainer/worker/subcommands.h"

namespace consilium::trainer {
namespace {

/// Rank 0's, with the least memory of any, so that all ranks make the same plan and it fits them all.
study::Hardware agree_on_hardware(const cluster::World& world, const Device& device, int threads) {
  const bool gpu = device.place.is_cuda();
  std::array own{study::Hardware{
      world.size(), threads, gpu, device.type != at::kFloat,
      gpu ? device.free_bytes : study::worker_memory(study::machine_memory(), world.local_size()),
      !any_rank(world, device.is_slice), device.int8}};
  for (const std::string& bytes : world.gather(std::to_string(own[0].memory_bytes)))
    own[0].memory_bytes = std::min<int64_t>(own[0].memory_bytes, std::stoll(bytes));
  const std::string agreed = world.everyone().broadcast(std::string(bytes_of(own)));
  std::memcpy(own.data(), agreed.data(), sizeof own);
  return own[0];
}

}  // namespace

int train(const fs::path& work_file) {
  cluster::World world(print_note);
  const study::Work work = study::read_work(work_file);
  const study::Resources& resources = work.resources;
  const int cores = world.bind_cores(), threads = resources.threads > 0 ? resources.threads : cores;
  const Device device = common_device(
      world, open_device(resources.device, resources.precision, threads, world.local_rank()), threads);

  const fs::path features = work.jobs.at(0).scratch / "features";
  // A crash of the machine may have left files there that were never synced.
  if (world.rank() == 0) remove_shared_folder(features);
  const study::Hardware hardware = agree_on_hardware(world, device, threads);
  const study::Plan plan = study::plan_tasks(work, hardware);
  if (world.rank() == 0) {
    std::cerr << std::format("Training on {} in {}; workers: {}, threads each: {}\n", device.name(),
                             device.precision(), world.size(), threads);
  }

  std::map<int, study::FrozenPrefixes> frozen_prefixes;
  return world.run(plan.tasks, {work.folder, resources.frozen_seconds}, [&](cluster::Assignment& assignment) {
    const study::FitGroup& fit_group = plan.fit_groups[assignment.task];
    const study::Job& job = work.jobs[fit_group.job];
    if (!frozen_prefixes.contains(fit_group.job))
      frozen_prefixes[fit_group.job] = study::find_frozen_prefixes(job);
    with_plain_errors([&] {
      run_task({job, frozen_prefixes[fit_group.job], resources, hardware, device, fit_group, assignment,
                features});
    });
  });
}

}  // namespace consilium::trainer
