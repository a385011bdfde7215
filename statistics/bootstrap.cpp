#include "statistics/bootstrap.h"

#include <algorithm>

#include "base/parallel.h"

namespace consilium::statistics {
namespace {

std::vector<Draws> draw_patients(int patients, size_t first_resample, Key key) {
  std::vector<Draws> counts(patients);
  for (size_t lane = 0; lane < lanes; ++lane) {
    const Key resample = key.with(first_resample + lane);
    // One lane's counts lie together while they are drawn, and so stay in the cache.
    std::vector<uint8_t> own(patients);
    for (int draw = 0; draw < patients; ++draw) ++own[resample.with(draw).below(patients)];
    for (int patient = 0; patient < patients; ++patient) counts[patient][lane] = own[patient];
  }
  return counts;
}

// A resample may leave a fold with no positive of a rare finding. Averaged over the folds first, that finding
// keeps its share of the macro areas.
void average_findings(const Resampler& sample, size_t resample, Estimate& estimate) {
  for (const Binary area : {Binary::auroc, Binary::aupr}) {
    std::vector<double> areas;
    for (int k = 0; k < sample.findings().size(); ++k)
      if (sample.findings()[k].averaged) areas.push_back(estimate.draws[at(area, k)][resample]);
    if (!areas.empty()) estimate.draws[at(area, Average::macro)][resample] = mean_of(areas);
  }
}

void record(const Subject& subject, std::span<const Draws> patients, size_t first_resample,
            Estimate& estimate) {
  const size_t width = estimate.draws.size();
  std::vector<double> sums(lanes * width), counts(lanes * width);
  Metrics metrics;
  for (const auto& sample : subject) {
    sample->resample(patients, [&](size_t lane, const Tally& tally) {
      summarise(tally, metrics);
      for (size_t m = 0; m < width; ++m) {
        if (std::isnan(metrics[m])) continue;
        sums[lane * width + m] += metrics[m];
        ++counts[lane * width + m];
      }
    });
  }
  const size_t used = std::min(lanes, estimate.draws.front().size() - first_resample);
  for (size_t m = 0; m < width; ++m)
    for (size_t lane = 0; lane < used; ++lane)
      estimate.draws[m][first_resample + lane] = sums[lane * width + m] / counts[lane * width + m];
  for (size_t lane = 0; lane < used; ++lane)
    average_findings(*subject.front(), first_resample + lane, estimate);
}

// Resamples overrate the average precision of a rare finding. In a mean over many findings the spread shrinks
// and that bias does not, until the interval misses the estimate itself.
void centre_draws(Estimate& estimate) {
  for (size_t m = 0; m < estimate.draws.size(); ++m) {
    std::vector<float>& draws = estimate.draws[m];
    const double shift = estimate.mean[m] - mean_of(std::vector<double>(draws.begin(), draws.end()));
    const double lowest =
        (m - overall_names.size()) % binary_names.size() == static_cast<size_t>(Binary::mcc) ? -1 : 0;
    for (float& draw : draws) draw = std::clamp(draw + shift, lowest, 1.0);
  }
}

// With linear interpolation, as NumPy's default.
double quantile(std::vector<float>& values, double share) {
  const double position = share * (values.size() - 1);
  const auto below = values.begin() + static_cast<size_t>(position);
  std::ranges::nth_element(values, below);
  const double above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
  return *below + (position - std::floor(position)) * (above - *below);
}

}  // namespace

std::vector<Estimate> estimate(std::span<const Subject> subjects, int patients, int resamples, Key key) {
  if (patients < 2) resamples = 0;
  std::vector<Estimate> estimates(subjects.size());
  for (size_t s = 0; s < subjects.size(); ++s) {
    Estimate& estimate = estimates[s];
    for (const auto& sample : subjects[s]) estimate.folds.push_back(sample->metrics());
    estimate.mean = across(estimate.folds, mean_of);
    estimate.deviation = across(estimate.folds, deviation_of);
    estimate.draws.assign(estimate.mean.size(), std::vector<float>(resamples));
  }
  parallel_for((resamples + lanes - 1) / lanes, [&](size_t block) {
    const std::vector<Draws> drawn = draw_patients(patients, block * lanes, key);
    for (size_t s = 0; s < subjects.size(); ++s) record(subjects[s], drawn, block * lanes, estimates[s]);
  });
  parallel_for(estimates.size(), [&](size_t s) {
    if (!subjects[s].front()->findings().empty()) centre_draws(estimates[s]);
    for (const auto& draws : estimates[s].draws) estimates[s].intervals.push_back(central_interval(draws));
  });
  return estimates;
}

Interval central_interval(std::span<const float> draws) {
  std::vector<float> defined(draws.begin(), draws.end());
  std::erase_if(defined, [](float value) { return std::isnan(value); });
  if (defined.empty() || 2 * defined.size() < draws.size()) return {};
  return {quantile(defined, 0.025), quantile(defined, 0.975)};
}

}  // namespace consilium::statistics
