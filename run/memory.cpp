#include "run/memory.h"

#include <algorithm>
#include <format>
#include <map>

#include "study/fits/fit_result.h"
#include "study/fits/sampling.h"

namespace consilium::run {
namespace {

/// `folds` are the unfinished fits of one member and phase, which workers take side by side.
std::string lack_for(const study::Job& job, const std::vector<const study::Fit*>& folds,
                     const study::Hardware& hardware, int64_t memory_bytes) {
  const study::Fit& fit = *folds.front();
  const study::Recipe& recipe = fit.neural->recipe;
  const study::FitCost cost = study::cost_of(job, fit, hardware);
  const int64_t batch = std::min<int64_t>(recipe.batch, study::draws_per_epoch(job, fit));
  const double each = cost.checkpoint_bytes + static_cast<double>(batch) * cost.map_bytes;
  const int at_once = std::clamp<int>(hardware.workers / std::max(recipe.replicas, 1), 1, folds.size());
  if (each * at_once <= memory_bytes) return "";
  const bool fits_alone = each <= memory_bytes;
  return std::format(
      "member {} needs at least {:.1f} GB of memory{}, and this machine gives {:.1f} GB; {}lower its size "
      "({} x {}) or its batch ({}), or freeze more of its layers",
      fit.member, each / 1e9, fits_alone ? std::format(" in each of {} workers", at_once) : "",
      memory_bytes / 1e9, fits_alone ? "use fewer workers with -n, " : "", fit.height, fit.width,
      recipe.batch);
}

}  // namespace

std::string lack_of_memory(const study::Work& work, const Machine& machine, int workers) {
  const study::Hardware hardware = hardware_for(machine, work.resources, workers);
  // Workers on GPUs find out by trying, and fail only that member.
  if (hardware.gpu) return "";
  for (const study::Job& job : work.jobs) {
    std::map<int, std::vector<const study::Fit*>> by_network;
    for (const study::Fit& fit : job.fits)
      if (fit.neural && !study::is_finished(job, fit)) by_network[fit.neural->network].push_back(&fit);
    for (const auto& [network, folds] : by_network)
      if (std::string lack = lack_for(job, folds, hardware, machine.memory_bytes); !lack.empty()) return lack;
  }
  return "";
}

}  // namespace consilium::run
