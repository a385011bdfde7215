#include "run/plan_text.h"

#include <algorithm>
#include <format>

#include "network/int8_layers.h"
#include "study/fits/fit_result.h"

namespace consilium::run {
namespace {

std::string size_text(int64_t bytes) {
  return bytes < 1e9 ? std::format("{:.0f} MB", bytes / 1e6) : std::format("{:.1f} GB", bytes / 1e9);
}

std::string time_text(double seconds) {
  if (seconds < 100) return std::format("{:.1f} s", seconds);
  return seconds < 6000 ? std::format("{:.0f} min", seconds / 60) : std::format("{:.1f} h", seconds / 3600);
}

std::string tasks_text(const study::Plan& plan) {
  size_t width = 4;
  for (const cluster::Task& task : plan.tasks) width = std::max(width, task.name.size());
  std::string text = std::format("\n{:<{}}  fits  workers       work\n", "task", width);
  for (size_t t = 0; t < plan.tasks.size(); ++t) {
    const cluster::Task& task = plan.tasks[t];
    text += std::format("{:<{}}  {:>4}  {:>7}  {:>9}\n", task.name, width, plan.fit_groups[t].fits.size(),
                        task.width, task.done ? "done" : time_text(task.seconds));
  }
  return text;
}

std::string sharing_text(const study::Plan& plan) {
  std::string text = plan.sharing.empty() ? "\nNo frozen work is shared.\n" : "\nShared frozen work:\n";
  for (const auto& shared : plan.sharing) {
    text += std::format("  {}: {} fits use {} images' features, of which {} are computed\n", shared.layers,
                        shared.fits, shared.images_used, shared.images_computed);
  }
  return text;
}

std::string estimates_text(const study::Plan& plan) {
  return std::format("\nEstimated time: {}\n", time_text(plan.seconds)) +
         std::format("Estimated memory: {} for each worker\n", size_text(plan.memory_bytes)) +
         std::format("Estimated disk: {} of models, and {} of scratch while it runs\n",
                     size_text(plan.model_bytes), size_text(plan.scratch_bytes));
}

bool has_int8_layers(const study::Job& job) {
  return std::ranges::any_of(job.networks,
                             [](const auto& network) { return !network::int8_layers(network).empty(); });
}

}  // namespace

std::string plan_text(const study::Work& work, const study::Hardware& hardware) {
  std::string text;
  for (const study::Job& job : work.jobs) {
    const auto finished =
        std::ranges::count_if(job.fits, [&](const auto& fit) { return is_finished(job, fit); });
    text += std::format("Study {}: {} images, {} folds, {} fits, {} of them finished\n", job.name,
                        job.targets.size(), job.folds.size(), job.fits.size(), finished);
  }
  const bool int8 = hardware.int8 && std::ranges::any_of(work.jobs, has_int8_layers);
  text += std::format("Workers: {}, each with {}, in {}{}\n", hardware.workers,
                      hardware.gpu ? "a GPU" : std::format("{} of the cores", hardware.threads),
                      hardware.bf16 ? "bf16" : "fp32", int8 ? ", with frozen layers in int8" : "");
  const study::Plan plan = study::plan_tasks(work, hardware);
  return text + tasks_text(plan) + sharing_text(plan) + estimates_text(plan);
}

}  // namespace consilium::run
