#pragma once

#include <optional>

#include "statistics/predictions.h"

namespace consilium::statistics {

/// Finite, since both sides are first raised to 2^-52.
inline double logit(double probability) {
  return std::log(std::max(probability, 0x1p-52) / std::max(1 - probability, 0x1p-52));
}

struct FindingCalibration {
  double temperature = 1, shift = 0;
  /// The finding is called when its probability, before calibration, is at least this. None: never.
  std::optional<double> threshold;

  /// The sigmoid of logit / temperature + shift.
  double calibrated(double probability) const {
    return 1 / (1 + std::exp(-logit(probability) / temperature - shift));
  }
  bool calls(double probability) const { return threshold && probability >= *threshold; }
};

/// Chosen on validation rows. Saved probabilities are never rescaled: the temperature is applied on request.
struct Calibration {
  double temperature = 1;
  /// An image is flagged when the positive class's probability, before any temperature, is at least this.
  std::optional<double> threshold;
  /// One for each finding, in place of the temperature. Empty for classes.
  std::vector<FindingCalibration> findings;
};

/// Rows of `width` probabilities, of classes or of findings, after calibration.
Probabilities calibrated(const Probabilities& probabilities, int width, const Calibration& calibration);

/// For the mean of the folds' probabilities: mean thresholds, and the geometric mean temperature or each
/// finding's mean line on the logits.
Calibration mean_calibration(std::span<const Calibration> folds);

/// The link of the logits divided by the temperature. A row has `width` probabilities.
Probabilities with_temperature(const Probabilities& probabilities, targets::Link link, int width,
                               double temperature);

/// The temperature with the least log loss.
double fit_temperature(const Probabilities& probabilities, const targets::Targets& truth);

/// The most sensitive threshold for the column `positive` that reaches the specificity. None if no row is
/// negative.
std::optional<double> fit_threshold(const Probabilities& probabilities, const targets::Targets& truth,
                                    int positive, double specificity);

}  // namespace consilium::statistics
