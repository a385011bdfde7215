#include "statistics/calibration.h"

#include <algorithm>

namespace consilium::statistics {
namespace {

struct Slope {
  double first = 0, second = 0;
};

// The log loss's derivatives by the inverse temperature, in which it is convex.
Slope loss_slope(const std::vector<double>& logits, std::span<const int> labels, int classes,
                 double inverse) {
  Slope slope;
  std::vector<double> scaled(classes);
  for (size_t row = 0; row < labels.size(); ++row) {
    const double* logit = &logits[row * classes];
    for (int k = 0; k < classes; ++k) scaled[k] = inverse * logit[k];
    softmax(scaled);
    double mean = 0, square = 0;
    for (int k = 0; k < classes; ++k) {
      mean += scaled[k] * logit[k];
      square += scaled[k] * logit[k] * logit[k];
    }
    slope.first += mean - logit[labels[row]];
    slope.second += square - mean * mean;
  }
  return slope;
}

}  // namespace

Probabilities with_temperature(const Probabilities& probabilities, int classes, double temperature) {
  Probabilities scaled(probabilities.size());
  std::ranges::transform(probabilities, scaled.begin(), [&](double p) { return safe_log(p) / temperature; });
  for (size_t start = 0; start < scaled.size(); start += classes)
    softmax(std::span(scaled).subspan(start, classes));
  return scaled;
}

double fit_temperature(const Probabilities& probabilities, std::span<const int> labels, int classes) {
  // Without a wrong row the loss falls forever as the temperature drops, and would claim certainty.
  if (labels.empty() || accuracy_of(probabilities, labels, classes) == 1) return 1;
  std::vector<double> logits(probabilities.size());
  std::ranges::transform(probabilities, logits.begin(), safe_log);
  double low = 0.01, high = 100, inverse = 1;
  for (int step = 0; step < 60; ++step) {
    const Slope slope = loss_slope(logits, labels, classes, inverse);
    if (std::abs(slope.first) < 1e-9 * labels.size()) break;
    (slope.first < 0 ? low : high) = inverse;
    const double newton = inverse - slope.first / slope.second;
    inverse = newton > low && newton < high ? newton : std::sqrt(low * high);
    if (high < low * (1 + 1e-6)) break;
  }
  return 1 / inverse;
}

std::optional<double> fit_threshold(const Probabilities& probabilities, std::span<const int> labels,
                                    int classes, int positive, double specificity) {
  std::vector<double> negatives;
  for (size_t row = 0; row < labels.size(); ++row)
    if (labels[row] != positive) negatives.push_back(probabilities[row * classes + positive]);
  if (negatives.empty()) return {};
  std::ranges::sort(negatives);
  const auto cleared = static_cast<size_t>(std::ceil(specificity * negatives.size() - 1e-9));
  const double below = negatives[std::max<size_t>(cleared, 1) - 1];
  double above = 1;
  for (size_t row = 0; row < labels.size(); ++row)
    if (const double score = probabilities[row * classes + positive]; score > below)
      above = std::min(above, score);
  // Half way to the next score, so that rounding in a later prediction changes no decision.
  return std::max((below + above) / 2, std::nextafter(below, 2.0));
}

}  // namespace consilium::statistics
