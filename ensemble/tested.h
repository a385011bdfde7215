#pragma once

#include <span>
#include <vector>

#include "statistics/predictions.h"

namespace consilium::ensemble {

/// The images that have test rows.
struct Tested {
  explicit Tested(const statistics::Predictions& predictions);

  std::vector<int> images;
  std::vector<int> times, patient;  ///< For every image.
  int patients = 0;
};

/// Of one finding among test images.
struct FindingCount {
  int positives = 0, known = 0;
  int positive_patients = 0, negative_patients = 0;
  /// Whether a fold has no positive or no negative test row. It then counts in no macro or weighted average.
  bool too_few = false;

  double prevalence() const { return static_cast<double>(positives) / known; }
  int fewer_patients() const { return std::min(positive_patients, negative_patients); }
};

/// Resampling fewer patients than this says nothing of how they vary.
inline constexpr int fewest_for_interval = 5;

/// For each finding, among `images`. `too_few` is that of the folds, whatever the images.
std::vector<FindingCount> count_findings(const statistics::Predictions& predictions, const Tested& tested,
                                         std::span<const int> images);

}  // namespace consilium::ensemble
