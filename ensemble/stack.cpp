// Logistic regression on the members' probabilities, with scikit-learn's default penalty (C = 1). Each
// finding has its own, on the logits: probabilities of a rare one are too small for any penalty to suit.

#include <deque>
#include <numeric>

#include "ensemble/logistic.h"
#include "ensemble/methods.h"

namespace consilium::ensemble {
namespace {

using Vector = std::vector<double>;

struct Point {
  Vector place, gradient;
  double loss = 0;
};

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// a + scale b
Vector plus(Vector a, double scale, const Vector& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += scale * b[i];
  return a;
}

// The parameters are the weights, then the biases.
Combiner as_combiner(const Vector& place, int classes) {
  return {Rule::stack, {place.begin(), place.end() - classes}, {place.end() - classes, place.end()}};
}

Point evaluate(const Validation& validation, const Vector& place) {
  const targets::Targets& truth = validation.truth;
  const int classes = truth.width();
  const Combiner combiner = as_combiner(place, classes);
  const statistics::Probabilities fitted = validation.combined(combiner);
  Point point{place, combiner.weights, dot(combiner.weights, combiner.weights) / 2};
  point.gradient.resize(place.size());
  for (size_t row = 0, rows = truth.size(); row < rows; ++row) {
    const size_t start = row * classes;
    point.loss -= statistics::log_likelihood(fitted, truth, row);
    double* slope = point.gradient.data();
    for (int k = 0; k < classes; ++k) {
      const double residual = fitted[start + k] - truth.value(row, k);
      point.gradient[combiner.weights.size() + k] += residual;
      for (const statistics::Probabilities* member : validation.members)
        for (int j = 0; j < classes; ++j) *slope++ += residual * (*member)[start + j];
    }
  }
  return point;
}

struct Step {
  Vector moved, turned;
};

// L-BFGS's estimate of the inverse Hessian times the gradient.
Vector newton_direction(Vector direction, const std::deque<Step>& steps) {
  Vector shares(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    shares[i] = dot(steps[i].moved, direction) / dot(steps[i].moved, steps[i].turned);
    direction = plus(direction, -shares[i], steps[i].turned);
  }
  const double scale = steps.empty() ? 1 / std::sqrt(dot(direction, direction))
                                     : dot(steps.back().moved, steps.back().turned) /
                                           dot(steps.back().turned, steps.back().turned);
  for (double& part : direction) part *= scale;
  for (size_t i = 0; i < steps.size(); ++i) {
    const double share = dot(steps[i].turned, direction) / dot(steps[i].moved, steps[i].turned);
    direction = plus(direction, shares[i] - share, steps[i].moved);
  }
  return direction;
}

}  // namespace

Combiner fit_findings_stack(const Validation& validation) {
  const targets::Targets& truth = validation.truth;
  std::vector<LogisticRows> findings(truth.width());
  for (size_t row = 0, rows = truth.size(); row < rows; ++row) {
    for (int k = 0; k < truth.width(); ++k) {
      if (!truth.is_known(row, k)) continue;
      for (const statistics::Probabilities* member : validation.members)
        findings[k].features.push_back(stacked_logit((*member)[row * truth.width() + k]));
      findings[k].counts.push_back(1);
      findings[k].positives.push_back(truth.value(row, k));
    }
  }
  Combiner combiner{.rule = Rule::stack_by_finding};
  combiner.by_finding.resize(validation.members.size());
  for (const Coefficients& own : fit_each_finding(findings, validation.members.size())) {
    for (size_t m = 0; m + 1 < own.size(); ++m) combiner.by_finding[m].push_back(own[m]);
    combiner.bias.push_back(own.back());
  }
  return combiner;
}

Combiner fit_stack(const Validation& validation) {
  constexpr size_t most_steps = 500, remembered = 10;
  const size_t classes = validation.truth.width();
  const double flat = 1e-6 * validation.truth.size();
  Point here = evaluate(validation, Vector((validation.members.size() * classes + 1) * classes));
  std::deque<Step> steps;
  for (size_t i = 0; i < most_steps && dot(here.gradient, here.gradient) > flat * flat; ++i) {
    const Vector direction = newton_direction(here.gradient, steps);
    const double descent = dot(direction, here.gradient);
    double length = 1;
    Point next = evaluate(validation, plus(here.place, -length, direction));
    while (next.loss > here.loss - 1e-4 * length * descent && length > 1e-9) {
      length /= 2;
      next = evaluate(validation, plus(here.place, -length, direction));
    }
    if (!(next.loss < here.loss)) break;
    steps.push_back({plus(next.place, -1, here.place), plus(next.gradient, -1, here.gradient)});
    if (steps.size() > remembered) steps.pop_front();
    here = std::move(next);
  }
  return as_combiner(here.place, validation.truth.width());
}

}  // namespace consilium::ensemble
