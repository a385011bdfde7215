#pragma once

#include <span>
#include <vector>

namespace consilium::ensemble {

/// Rows of a logistic regression with a few features. Each stands for `count` cases with the same features.
struct LogisticRows {
  std::vector<double> features;  ///< Row after row.
  std::vector<double> counts, positives;
};

/// A weight for each feature, and last the bias.
using Coefficients = std::vector<double>;

/// Those with the least log loss plus half the `penalties` times their squared distances from `prior`.
Coefficients fit_logistic(std::span<const LogisticRows> parts, const Coefficients& prior,
                          const std::vector<double>& penalties);

/// A regression on `features` logits for each finding, drawn towards that of all findings together, which is
/// drawn towards the logits' mean.
std::vector<Coefficients> fit_each_finding(std::span<const LogisticRows> findings, size_t features);

}  // namespace consilium::ensemble
