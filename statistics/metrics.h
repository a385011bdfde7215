#pragma once

#include <array>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace consilium::statistics {

/// What an undefined metric is, such as the recall of an absent class. Files show it as null.
inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// Metrics of the whole problem. With findings they are undefined.
enum class Overall { accuracy, balanced_accuracy, mcc, log_loss, brier, ece };
inline constexpr std::array<std::string_view, 6> overall_names = {
    "accuracy", "balanced_accuracy", "mcc", "log_loss", "brier", "ece"};

/// Metrics of one class against the rest.
enum class Binary { precision, recall, specificity, f1, jaccard, mcc, auroc, aupr, log_loss, brier, ece };
inline constexpr std::array<std::string_view, 11> binary_names = {
    "precision", "recall", "specificity", "f1",    "jaccard", "mcc",
    "auroc",     "aupr",   "log_loss",    "brier", "ece"};

enum class Average { micro, macro, weighted };
inline constexpr std::array<std::string_view, 3> average_names = {"micro", "macro", "weighted"};

/// Every metric of one set of rows, at the positions that at() gives: overall, averages, then classes.
using Metrics = std::vector<double>;

constexpr size_t at(Overall metric) { return static_cast<size_t>(metric); }
constexpr size_t at(Binary metric, Average average) {
  return overall_names.size() + static_cast<size_t>(average) * binary_names.size() +
         static_cast<size_t>(metric);
}
constexpr size_t at(Binary metric, int label) {
  return at(metric, Average::weighted) + (label + 1) * binary_names.size();
}
constexpr size_t metric_count(int classes) { return at(Binary::precision, classes); }

/// "accuracy" or "macro_f1", for a position below metric_count(0).
std::string metric_name(size_t position);

/// Sums over rows, each counted as often as a resample drew it, from which the metrics follow.
struct Tally {
  int classes = 0;
  std::vector<double> hits, support,
      predicted;  ///< For each class: the diagonal and the margins of the confusion matrix.
  /// Both have an entry for each class, and last one for the scores of all classes in one ranking.
  std::vector<double> inversions;  ///< Pairs of a negative ranked above a positive; a tie is half.
  std::vector<double> precisions;  ///< The precision at each positive's score.
  double log_loss = 0, brier = 0, ece = 0;
  /// Empty for classes. For each finding: the rows of which it is known, and whether it counts in the macro
  /// and weighted averages. One without a threshold has an undefined `predicted`.
  std::vector<double> known;
  std::vector<bool> averaged;
};

/// Fills `metrics` with all that follows from a tally. That leaves undefined the losses of single classes.
void summarise(const Tally& tally, Metrics& metrics);

/// Sets a metric's macro and weighted averages from its value for each class. A class whose support is
/// undefined is left out.
void average_classes(Binary metric, std::span<const double> support, Metrics& metrics);

/// Matthews' coefficient of one class against the rest.
double mcc_of(double hits, double support, double predicted, double total);

/// Both leave out undefined values. The deviation is that of a sample, so it needs two.
double mean_of(std::span<const double> values);
double deviation_of(std::span<const double> values);
/// One of those two for each metric, over several sets of metrics.
Metrics across(std::span<const Metrics> sets, double (*statistic)(std::span<const double>));

}  // namespace consilium::statistics
