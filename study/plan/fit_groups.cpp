#include "study/plan/fit_groups.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace consilium::study {
namespace {

/// LibTorch has no more streams than this, and more fits at once would keep a GPU no busier.
constexpr int most_per_gpu = 32;

/// Fits of one depth in the graph of needs that may train together. Maps (depth, name) to them.
std::map<std::pair<int, int>, std::vector<int>> circles_of(const Costed& costed, const Resources& resources,
                                                           const Hardware& hardware, bool features_fit) {
  const Job& job = costed.job;
  std::vector<int> depth(job.fits.size()), leader(job.fits.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](int fit) {
    while (leader[fit] != fit) fit = leader[fit];
    return fit;
  };
  constexpr int pixels = -1;
  std::map<std::pair<int, int>, int> first_reader;
  for (size_t index = 0; index < job.fits.size(); ++index) {
    const Fit& fit = job.fits[index];
    for (const int need : fit.needs) depth[index] = std::max(depth[index], depth[need] + 1);
    if (!fit.neural || std::min(fit.neural->recipe.replicas, hardware.workers) > 1) continue;
    for (const int frozen_prefix : costed.frozen_prefixes.of_fit[index]) {
      const bool shares = resources.share && costed.frozen_prefixes.all[frozen_prefix].has_layers();
      if (!hardware.gpu && (!shares || features_fit)) continue;
      const int other = leader_of(
          first_reader.try_emplace({depth[index], shares ? frozen_prefix : pixels}, index).first->second);
      const int own = leader_of(index);
      leader[std::max(own, other)] = std::min(own, other);
    }
  }
  std::map<std::pair<int, int>, std::vector<int>> circles;
  for (size_t fit = 0; fit < job.fits.size(); ++fit) circles[{depth[fit], leader_of(fit)}].push_back(fit);
  return circles;
}

}  // namespace

Costed::Costed(const Job& job, const Resources& resources, const Hardware& hardware)
    : job(job), frozen_prefixes(find_frozen_prefixes(job)), frozen_seconds(job.fits.size()) {
  for (const Fit& fit : job.fits) fits.push_back(cost_of(job, fit, hardware));
  for (const FrozenPrefix& frozen_prefix : frozen_prefixes.all) {
    FrozenCost cost = cost_of(job, frozen_prefix, hardware);
    if (!resources.share)
      cost = {cost.images_used, cost.images_used, cost.seconds_per_image, 0, cost.weight_bytes};
    for (const int fit : frozen_prefix.fits)
      frozen_seconds[fit] += cost.seconds_per_image * cost.images_computed / frozen_prefix.fits.size();
    frozen_costs.push_back(cost);
  }
}

std::vector<std::vector<int>> group_fits(const Costed& costed, const Resources& resources,
                                         const Hardware& hardware, bool features_fit, double worker_seconds) {
  const int most = !hardware.gpu                   ? costed.job.fits.size()
                   : resources.members_per_gpu > 0 ? std::min(resources.members_per_gpu, most_per_gpu)
                                                   : most_per_gpu;
  std::vector<std::vector<int>> groups;
  for (auto& [name, fits] : circles_of(costed, resources, hardware, features_fit)) {
    double seconds = 0, bytes = 0;
    for (const int fit : fits) {
      seconds += costed.seconds(fit);
      bytes += costed.fits[fit].memory_bytes;
    }
    // With several workers, groups of a quarter of a worker's share leave the scheduler room to even out.
    // A few CPU workers even out by slices, and would run such groups in turn, each with its own frozen
    // pass.
    const int grain = hardware.gpu || hardware.workers > 16 ? 4 : 1;
    const double for_workers = hardware.workers == 1 ? 1 : seconds / worker_seconds * grain;
    const double for_memory =
        hardware.gpu && resources.members_per_gpu > 0 ? 1 : bytes / (0.6 * hardware.memory_bytes);
    const size_t count = std::clamp<size_t>(
        std::ceil(std::max({for_workers - 1e-6, for_memory, static_cast<double>(fits.size()) / most})), 1,
        fits.size());
    std::ranges::stable_sort(fits, std::greater(), [&](int fit) { return costed.seconds(fit); });
    const size_t first = groups.size();
    groups.resize(first + count);
    for (size_t i = 0; i < fits.size(); ++i) groups[first + i % count].push_back(fits[i]);
  }
  return groups;
}

}  // namespace consilium::study
