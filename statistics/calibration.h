#pragma once

#include <optional>
#include <span>

#include "statistics/predictions.h"

namespace consilium::statistics {

/// Chosen on validation rows. Saved probabilities are never rescaled: the temperature is applied on request.
struct Calibration {
  double temperature = 1;
  /// An image is flagged when the positive class's probability, before any temperature, is at least this.
  std::optional<double> threshold;
};

/// Each row raised to the power 1 / temperature and normalised: softmax(log p / temperature).
Probabilities with_temperature(const Probabilities& probabilities, int classes, double temperature);

/// The temperature with the least log loss.
double fit_temperature(const Probabilities& probabilities, std::span<const int> labels, int classes);

/// The most sensitive threshold that reaches the specificity. None if no row is negative.
std::optional<double> fit_threshold(const Probabilities& probabilities, std::span<const int> labels,
                                    int classes, int positive, double specificity);

}  // namespace consilium::statistics
