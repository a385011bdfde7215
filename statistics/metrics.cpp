#include "statistics/metrics.h"

#include <algorithm>
#include <cmath>

namespace consilium::statistics {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : undefined; }

// With one true class there is nothing to correlate. A constant prediction scores 0, as is usual.
double correlation(double covariance, double label_variance, double prediction_variance) {
  if (label_variance <= 0) return undefined;
  return prediction_variance > 0 ? covariance / std::sqrt(label_variance * prediction_variance) : 0;
}

template <class Scope>
void set_from_counts(double hits, double support, double predicted, double total, Scope scope,
                     Metrics& metrics) {
  metrics[at(Binary::precision, scope)] = ratio(hits, predicted);
  metrics[at(Binary::recall, scope)] = ratio(hits, support);
  metrics[at(Binary::specificity, scope)] = ratio(total - support - predicted + hits, total - support);
  metrics[at(Binary::f1, scope)] = ratio(2 * hits, support + predicted);
  metrics[at(Binary::jaccard, scope)] = ratio(hits, support + predicted - hits);
  metrics[at(Binary::mcc, scope)] = mcc_of(hits, support, predicted, total);
}

template <class Scope>
void set_areas(const Tally& tally, int ranking, double support, double total, Scope scope, Metrics& metrics) {
  metrics[at(Binary::auroc, scope)] = 1 - ratio(tally.inversions[ranking], support * (total - support));
  metrics[at(Binary::aupr, scope)] = ratio(tally.precisions[ranking], support);
}

void summarise_findings(const Tally& tally, Metrics& metrics) {
  double hits = 0, support = 0, predicted = 0, total = 0;
  std::vector<double> weights = tally.support;
  for (int k = 0; k < tally.classes; ++k) {
    set_areas(tally, k, tally.support[k], tally.known[k], k, metrics);
    if (!tally.averaged[k]) weights[k] = undefined;
    if (std::isnan(tally.predicted[k])) continue;
    set_from_counts(tally.hits[k], tally.support[k], tally.predicted[k], tally.known[k], k, metrics);
    hits += tally.hits[k];
    support += tally.support[k];
    predicted += tally.predicted[k];
    total += tally.known[k];
  }
  set_from_counts(hits, support, predicted, total, Average::micro, metrics);
  for (int metric = 0; metric <= static_cast<int>(Binary::aupr); ++metric)
    average_classes(static_cast<Binary>(metric), weights, metrics);
}

}  // namespace

double mcc_of(double hits, double support, double predicted, double total) {
  return correlation(hits * total - support * predicted, support * (total - support),
                     predicted * (total - predicted));
}

std::string metric_name(size_t position) {
  if (position < overall_names.size()) return std::string(overall_names[position]);
  position -= overall_names.size();
  return std::string(average_names[position / binary_names.size()]) + "_" +
         std::string(binary_names[position % binary_names.size()]);
}

void summarise(const Tally& tally, Metrics& metrics) {
  const int classes = tally.classes;
  metrics.assign(metric_count(classes), undefined);
  if (!tally.known.empty()) return summarise_findings(tally, metrics);
  const std::vector<double>&support = tally.support, &predicted = tally.predicted;
  double total = 0, right = 0, agreement = 0, support_squares = 0, predicted_squares = 0;
  for (const double rows : support) total += rows;
  for (int k = 0; k < classes; ++k) {
    const double hits = tally.hits[k];
    right += hits;
    agreement += support[k] * predicted[k];
    support_squares += support[k] * support[k];
    predicted_squares += predicted[k] * predicted[k];
    set_from_counts(hits, support[k], predicted[k], total, k, metrics);
    set_areas(tally, k, support[k], total, k, metrics);
  }
  set_from_counts(right, total, total, total * classes, Average::micro, metrics);
  set_areas(tally, classes, total, total * classes, Average::micro, metrics);
  for (int metric = 0; metric <= static_cast<int>(Binary::aupr); ++metric)
    average_classes(static_cast<Binary>(metric), support, metrics);
  metrics[at(Overall::accuracy)] = ratio(right, total);
  metrics[at(Overall::balanced_accuracy)] = metrics[at(Binary::recall, Average::macro)];
  metrics[at(Overall::mcc)] = correlation(right * total - agreement, total * total - support_squares,
                                          total * total - predicted_squares);
  metrics[at(Overall::log_loss)] = ratio(tally.log_loss, total);
  metrics[at(Overall::brier)] = ratio(tally.brier, total);
  metrics[at(Overall::ece)] = ratio(tally.ece, total);
}

void average_classes(Binary metric, std::span<const double> support, Metrics& metrics) {
  double sum = 0, count = 0, weighted = 0, rows = 0;
  for (int k = 0; k < support.size(); ++k) {
    double value = metrics[at(metric, k)];
    // Never predicting a class that occurs must not raise the average precision.
    if (metric == Binary::precision && std::isnan(value) && !std::isnan(metrics[at(Binary::recall, k)]))
      value = 0;
    if (std::isnan(value) || std::isnan(support[k])) continue;
    sum += value;
    ++count;
    weighted += value * support[k];
    rows += support[k];
  }
  metrics[at(metric, Average::macro)] = ratio(sum, count);
  metrics[at(metric, Average::weighted)] = ratio(weighted, rows);
}

double mean_of(std::span<const double> values) {
  double sum = 0, count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return ratio(sum, count);
}

double deviation_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0, count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    squares += (value - mean) * (value - mean);
    ++count;
  }
  return std::sqrt(ratio(squares, count - 1));
}

Metrics across(std::span<const Metrics> sets, double (*statistic)(std::span<const double>)) {
  Metrics result(sets.front().size());
  std::vector<double> values(sets.size());
  for (size_t metric = 0; metric < result.size(); ++metric) {
    std::ranges::transform(sets, values.begin(), [&](const Metrics& set) { return set[metric]; });
    result[metric] = statistic(values);
  }
  return result;
}

}  // namespace consilium::statistics
