#include "statistics/significance.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <numbers>

namespace consilium::statistics {

Difference paired_difference(const Estimate& model, const Estimate& reference, size_t metric) {
  std::vector<float> draws(model.draws[metric].size());
  std::ranges::transform(model.draws[metric], reference.draws[metric], draws.begin(), std::minus());
  Difference difference{metric, model.mean[metric] - reference.mean[metric], central_interval(draws)};
  // Counting resamples beyond zero could give no p below 2 / resamples, which Holm's factor would soon undo.
  const double error = deviation_of(std::vector<double>(draws.begin(), draws.end()));
  if (std::isnan(difference.interval.low)) return difference;
  const double size = std::abs(difference.value);
  difference.p = size < 1e-12 ? 1 : std::erfc(size / error / std::numbers::sqrt2);
  return difference;
}

TTest pooled_t_test(std::span<const double> values, std::span<const double> reference) {
  TTest test{mean_of(values), mean_of(reference)};
  const double first = values.size(), second = reference.size(), freedom = first + second - 2;
  const double variance = ((first - 1) * std::pow(deviation_of(values), 2) +
                           (second - 1) * std::pow(deviation_of(reference), 2)) /
                          freedom;
  if (!(variance > 0)) return test;
  test.t = (test.mean - test.reference_mean) / std::sqrt(variance * (1 / first + 1 / second));
  test.p = cdf(complement(boost::math::students_t(freedom), test.t));
  return test;
}

std::vector<double> holm(std::span<const double> p) {
  std::vector<size_t> order;
  for (size_t i = 0; i < p.size(); ++i)
    if (!std::isnan(p[i])) order.push_back(i);
  std::ranges::sort(order, {}, [&](size_t i) { return p[i]; });
  std::vector<double> adjusted(p.size(), undefined);
  double highest = 0;
  for (size_t rank = 0; rank < order.size(); ++rank) {
    highest = std::max(highest, p[order[rank]] * (order.size() - rank));
    adjusted[order[rank]] = std::min(highest, 1.0);
  }
  return adjusted;
}

}  // namespace consilium::statistics
