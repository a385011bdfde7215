#include "statistics/calibration.h"

#include <algorithm>

#include "statistics/metrics.h"

namespace consilium::statistics {
namespace {

struct Slope {
  double first = 0, second = 0;
};

// Logits that the link turns back into these probabilities.
std::vector<double> logits_of(const Probabilities& probabilities, targets::Link link) {
  std::vector<double> logits(probabilities.size());
  std::ranges::transform(probabilities, logits.begin(),
                         [&](double p) { return link == targets::Link::softmax ? safe_log(p) : logit(p); });
  return logits;
}

// The log loss's derivatives by the inverse temperature, in which it is convex. For each decision they are
// the mean logit less the true one, and the variance of the logit. An absent finding's logit is 0.
Slope loss_slope(const std::vector<double>& logits, const targets::Targets& truth, double inverse) {
  const int width = truth.width(), per_decision = truth.link() == targets::Link::softmax ? width : 1;
  Slope slope;
  std::vector<double> scaled(width);
  for (size_t row = 0, rows = truth.size(); row < rows; ++row) {
    const double* logit = &logits[row * width];
    for (int k = 0; k < width; ++k) scaled[k] = inverse * logit[k];
    apply_link(truth.link(), scaled);
    for (int first = 0; first < width; first += per_decision) {
      if (!truth.is_known(row, first)) continue;
      double mean = 0, square = 0, own = 0;
      for (int k = first; k < first + per_decision; ++k) {
        mean += scaled[k] * logit[k];
        square += scaled[k] * logit[k] * logit[k];
        own += truth.value(row, k) * logit[k];
      }
      slope.first += mean - own;
      slope.second += square - mean * mean;
    }
  }
  return slope;
}

template <class Value>
double mean_over(std::span<const Calibration> folds, const Value& value) {
  std::vector<double> values(folds.size());
  std::ranges::transform(folds, values.begin(), value);
  return mean_of(values);
}

std::optional<double> if_defined(double value) {
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

}  // namespace

Probabilities calibrated(const Probabilities& probabilities, int width, const Calibration& calibration) {
  if (calibration.findings.empty())
    return with_temperature(probabilities, targets::Link::softmax, width, calibration.temperature);
  Probabilities scaled(probabilities.size());
  for (size_t i = 0; i < scaled.size(); ++i)
    scaled[i] = calibration.findings[i % width].calibrated(probabilities[i]);
  return scaled;
}

Calibration mean_calibration(std::span<const Calibration> folds) {
  using One = const Calibration&;
  Calibration mean{std::exp(mean_over(folds, [](One fold) { return std::log(fold.temperature); })),
                   if_defined(mean_over(folds, [](One fold) { return fold.threshold.value_or(undefined); }))};
  for (size_t k = 0; k < folds.front().findings.size(); ++k)
    mean.findings.push_back({1 / mean_over(folds, [k](One fold) { return 1 / fold.findings[k].temperature; }),
                             mean_over(folds, [k](One fold) { return fold.findings[k].shift; }),
                             if_defined(mean_over(folds, [k](One fold) {
                               return fold.findings[k].threshold.value_or(undefined);
                             }))});
  return mean;
}

Probabilities with_temperature(const Probabilities& probabilities, targets::Link link, int width,
                               double temperature) {
  Probabilities scaled = logits_of(probabilities, link);
  for (double& logit : scaled) logit /= temperature;
  for (size_t start = 0; start < scaled.size(); start += width)
    apply_link(link, std::span(scaled).subspan(start, width));
  return scaled;
}

double fit_temperature(const Probabilities& probabilities, const targets::Targets& truth) {
  // Without a wrong row the loss falls forever as the temperature drops, and would claim certainty.
  const int64_t decisions = truth.decisions();
  if (decisions == 0 || accuracy_of(probabilities, truth) == 1) return 1;
  const std::vector<double> logits = logits_of(probabilities, truth.link());
  double low = 0.01, high = 100, inverse = 1;
  for (int step = 0; step < 60; ++step) {
    const Slope slope = loss_slope(logits, truth, inverse);
    if (std::abs(slope.first) < 1e-9 * decisions) break;
    (slope.first < 0 ? low : high) = inverse;
    const double newton = inverse - slope.first / slope.second;
    inverse = newton > low && newton < high ? newton : std::sqrt(low * high);
    if (high < low * (1 + 1e-6)) break;
  }
  return 1 / inverse;
}

std::optional<double> fit_threshold(const Probabilities& probabilities, const targets::Targets& truth,
                                    int positive, double specificity) {
  const int width = truth.width();
  std::vector<double> negatives;
  for (size_t row = 0; row < truth.size(); ++row)
    if (truth.is_known(row, positive) && truth.value(row, positive) <= 0.5)
      negatives.push_back(probabilities[row * width + positive]);
  if (negatives.empty()) return {};
  std::ranges::sort(negatives);
  const auto cleared = static_cast<size_t>(std::ceil(specificity * negatives.size() - 1e-9));
  const double below = negatives[std::max<size_t>(cleared, 1) - 1];
  double above = 1;
  for (size_t row = 0; row < truth.size(); ++row)
    if (const double score = probabilities[row * width + positive]; score > below)
      above = std::min(above, score);
  // Half way to the next score, so that rounding in a later prediction changes no decision.
  return std::max((below + above) / 2, std::nextafter(below, 2.0));
}

}  // namespace consilium::statistics
