#pragma once

#include <optional>

#include "statistics/predictions.h"

namespace consilium::statistics {

/// Chosen on validation rows. Saved probabilities are never rescaled: the temperature is applied on request.
struct Calibration {
  double temperature = 1;
  /// An image is flagged when the positive class's probability, before any temperature, is at least this.
  std::optional<double> threshold;
};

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
