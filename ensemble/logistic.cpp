#include "ensemble/logistic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ensemble/least_squares.h"

namespace consilium::ensemble {
namespace {

struct Place {
  Coefficients coefficients;
  NormalEquations newton;  // The Hessian and the negative gradient.
  double loss = 0;
};

void add_rows(const LogisticRows& rows, Place& place) {
  const size_t count = place.coefficients.size();
  std::vector<double> x(count, 1);
  for (size_t row = 0; row < rows.counts.size(); ++row) {
    std::copy_n(&rows.features[row * (count - 1)], count - 1, x.begin());
    const double logit = std::inner_product(x.begin(), x.end(), place.coefficients.begin(), 0.0);
    const double odds = std::exp(-std::abs(logit)), p = (logit > 0 ? 1 : odds) / (1 + odds);
    const double residual = rows.positives[row] - rows.counts[row] * p,
                 curvature = rows.counts[row] * p * (1 - p);
    place.loss += rows.counts[row] * (std::max(logit, 0.0) + std::log1p(odds)) - rows.positives[row] * logit;
    for (size_t a = 0; a < count; ++a) {
      place.newton.moments[a] += residual * x[a];
      for (size_t b = 0; b < count; ++b) place.newton.gram[a][b] += curvature * x[a] * x[b];
    }
  }
}

}  // namespace

Coefficients fit_logistic(std::span<const LogisticRows> parts, const Coefficients& prior,
                          const std::vector<double>& penalties) {
  const auto place_at = [&](const Coefficients& coefficients) {
    Place place{coefficients, NormalEquations(prior.size())};
    for (size_t a = 0; a < prior.size(); ++a) {
      const double distance = coefficients[a] - prior[a];
      place.loss += penalties[a] * distance * distance / 2;
      place.newton.moments[a] = -penalties[a] * distance;
      place.newton.gram[a][a] = penalties[a];
    }
    for (const LogisticRows& rows : parts) add_rows(rows, place);
    return place;
  };
  Place here = place_at(prior);
  double length = 1;
  for (int trial = 0; trial < 200; ++trial) {
    const std::vector<double> step = here.newton.solve();
    if (!(length * std::inner_product(step.begin(), step.end(), here.newton.moments.begin(), 0.0) > 1e-7))
      break;
    Coefficients moved = here.coefficients;
    for (size_t a = 0; a < moved.size(); ++a) moved[a] += length * step[a];
    Place next = place_at(moved);
    const bool is_better = next.loss < here.loss;
    length = is_better ? std::min(1.0, 4 * length) : length / 4;
    if (is_better) here = std::move(next);
  }
  return here.coefficients;
}

std::vector<Coefficients> fit_each_finding(std::span<const LogisticRows> findings, size_t features) {
  // As normal priors, these let findings differ by about 0.2 in a weight and by 1 in the bias.
  constexpr double weight_penalty = 25, bias_penalty = 1;
  Coefficients mean(features, 1.0 / features);
  mean.push_back(0);
  const Coefficients common = fit_logistic(findings, mean, std::vector(features + 1, 1.0));
  std::vector<double> penalties(features, weight_penalty);
  penalties.push_back(bias_penalty);
  std::vector<Coefficients> each;
  each.reserve(findings.size());
  for (const LogisticRows& rows : findings) each.push_back(fit_logistic({&rows, 1}, common, penalties));
  return each;
}

}  // namespace consilium::ensemble
