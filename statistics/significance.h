#pragma once

#include <span>
#include <vector>

#include "statistics/bootstrap.h"

namespace consilium::statistics {

/// One model's metric less another's, on the same resamples.
struct Difference {
  size_t metric = 0;
  double value = undefined;
  Interval interval;
  double p = undefined;  ///< Two-sided, from the difference over its bootstrap standard error.
  double p_holm = undefined;
};

Difference paired_difference(const Estimate& model, const Estimate& reference, size_t metric);

struct TTest {
  double mean = undefined, reference_mean = undefined, t = undefined;
  double p = undefined;  ///< One-sided: is the first mean higher?
  double p_holm = undefined;
};

/// Student's test for two independent samples with a pooled variance.
TTest pooled_t_test(std::span<const double> values, std::span<const double> reference);

/// Holm's adjustment for a family of p-values. Undefined ones are no part of the family.
std::vector<double> holm(std::span<const double> p);

}  // namespace consilium::statistics
