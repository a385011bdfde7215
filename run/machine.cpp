#include "run/machine.h"

#include <algorithm>
#include <format>
#include <fstream>
#include <limits>

#include "base/error.h"
#include "base/parallel.h"
#include "data/text/spelling.h"
#include "study/plan/processor.h"

namespace consilium::run {
namespace {

constexpr bool cuda_build = CONSILIUM_WORKER_HAS_CUDA;

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) return data::trimmed(line.substr(line.find(':') + 1));
  }
  return "unknown";
}

bool uses_gpu(const Machine& machine, const study::Resources& resources) {
  return resources.device == "cuda" || (resources.device == "auto" && !machine.gpus.visible.empty());
}

}  // namespace

Machine this_machine() {
  return {.cores = available_cores(),
          .gpus = cuda_build ? cluster::find_gpus() : cluster::Gpus(),
          .native_bf16 = study::processor_has_bf16(),
          .gains_from_int8 = study::processor_gains_from_int8(),
          .memory_bytes = study::machine_memory(),
          .processor = processor_name()};
}

void check_device(const study::Resources& resources, const Machine* machine) {
  if (machine && resources.device != "cpu" && !machine->gpus.error.empty()) {
    throw InputError(
        std::format("the GPU driver failed: {}; check nvidia-smi, or use --device cpu", machine->gpus.error));
  }
  if (resources.device != "cuda") return;
  const auto refusal = [](const std::string& cause) {
    return InputError("the device cuda was asked for, but " + cause + ", or use --device cpu");
  };
  if (!cuda_build) throw refusal("this build of Consilium has no GPU support; build it with CONSILIUM_CUDA");
  if (machine && machine->gpus.visible.empty())
    throw refusal("no GPU is visible; check CUDA_VISIBLE_DEVICES and the driver");
}

bool may_use_gpus(const study::Resources& resources) { return cuda_build && resources.device != "cpu"; }

study::Hardware hardware_for(const Machine& machine, const study::Resources& resources, int workers) {
  // Only the worker can ask a card for its memory, so an estimate assumes a common size.
  constexpr int64_t card_bytes = int64_t{16} << 30;
  const bool gpu = uses_gpu(machine, resources);
  return {.workers = workers,
          .threads = resources.threads > 0 ? resources.threads : std::max(1, machine.cores / workers),
          .gpu = gpu,
          .bf16 = resources.precision == "auto" ? gpu || machine.native_bf16 : resources.precision != "fp32",
          .memory_bytes = gpu ? card_bytes : study::worker_memory(machine.memory_bytes, workers),
          .has_replicas = !gpu || !machine.gpus.has_slices(),
          .int8 = resources.precision == "auto" && !gpu && machine.gains_from_int8};
}

int most_replicas(const study::Work& work) {
  int most = 1;
  for (const study::Job& job : work.jobs) {
    for (const study::Fit& fit : job.fits) {
      if (fit.neural) most = std::max(most, fit.neural->recipe.replicas);
    }
  }
  return most;
}

int suitable_workers(const Machine& machine, study::Work work) {
  if (uses_gpu(machine, work.resources)) return std::max<int>(1, machine.gpus.visible.size());
  // No result lies below a file, so every fit counts as unfinished.
  for (study::Job& job : work.jobs) job.run = job.scratch = "/dev/null";
  constexpr double least_gain = 0.98;
  const int most = std::max(1, machine.cores / std::max(1, work.resources.threads));
  const int least = std::min(most_replicas(work), most);
  int best = least;
  double least_seconds = std::numeric_limits<double>::infinity();
  for (int workers = least; least < most && workers <= most; ++workers) {
    // Of the counts that give each worker as many cores, only the largest leaves none idle without need.
    if (most / (most / workers) != workers) continue;
    const study::Hardware hardware = hardware_for(machine, work.resources, workers);
    const study::Plan plan = study::plan_tasks(work, hardware);
    if (workers > least && plan.memory_bytes > hardware.memory_bytes) break;
    if (plan.seconds < least_gain * least_seconds) {
      best = workers;
      least_seconds = plan.seconds;
    }
  }
  return best;
}

std::map<std::string, std::string> versions() {
  return {
#include "versions.inc"
  };
}

}  // namespace consilium::run
