#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/random.h"
#include "statistics/resampler.h"

namespace consilium::statistics {

/// Something to estimate: its metrics are the means over these samples, usually one for each fold.
using Subject = std::vector<std::shared_ptr<const Resampler>>;

struct Interval {
  double low = undefined, high = undefined;
};

struct Estimate {
  std::vector<Metrics> folds;
  Metrics mean, deviation;
  std::vector<Interval> intervals;        ///< For each metric.
  std::vector<std::vector<float>> draws;  ///< For each metric, its mean over the folds in each resample.
};

/// Each resample draws `patients` patients with replacement, once for all subjects and their folds. So a
/// patient's images, and an image's scores in several folds, come and go together. The draws of findings are
/// moved so that their mean is the estimate.
std::vector<Estimate> estimate(std::span<const Subject> subjects, int patients, int resamples, Key key);

/// The central 95% of the defined values. Undefined unless that is at least half of them.
Interval central_interval(std::span<const float> draws);

}  // namespace consilium::statistics
