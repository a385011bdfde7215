#pragma once

#include <cctype>
#include <string>
#include <vector>

#include "report/results.h"
#include "report/table.h"

/// Metrics as the columns of a table.
namespace consilium::report {

struct Shown {
  Column column;
  size_t metric;
};
using ShownMetrics = std::vector<Shown>;

namespace shown {

using statistics::Average, statistics::Binary, statistics::Overall;

inline const Shown accuracy{{"Accuracy", Style::percent}, at(Overall::accuracy)};
inline const Shown balanced{{"Balanced accuracy", Style::percent}, at(Overall::balanced_accuracy)};
inline const Shown macro_f1{{"Macro F1", Style::percent}, at(Binary::f1, Average::macro)};
inline const Shown mcc{{"MCC", Style::decimal}, at(Overall::mcc)};
inline const Shown auroc{{"Macro AU-ROC", Style::decimal}, at(Binary::auroc, Average::macro)};
inline const Shown aupr{{"Macro AU-PR", Style::decimal}, at(Binary::aupr, Average::macro)};

}  // namespace shown

/// Whether the largest class is at least three times the smallest, so that accuracy says little of that one.
inline bool is_imbalanced(const Results& results) {
  int least = results.analysis.units, most = 0;
  for (const ensemble::FindingCount& count : results.analysis.classes) {
    if (count.positives > 0) least = std::min(least, count.positives);
    most = std::max(most, count.positives);
  }
  return most >= 3 * least;
}

/// The metric that the results lead with.
inline const Shown& lead_metric(const Results& results) {
  return results.has_findings() ? shown::auroc : is_imbalanced(results) ? shown::balanced : shown::accuracy;
}

/// Those that follow it where there is little room.
inline ShownMetrics next_metrics(const Results& results) {
  using namespace shown;
  if (results.has_findings()) return {aupr, macro_f1};
  return is_imbalanced(results) ? ShownMetrics{auroc, accuracy, mcc} : ShownMetrics{macro_f1, mcc, auroc};
}

/// A metric's title within a sentence.
inline std::string in_sentence(const Shown& metric) {
  std::string title = metric.column.title;
  title.front() = static_cast<char>(std::tolower(title.front()));
  return title;
}

inline Table make_table(std::string caption, std::vector<Column> columns, const ShownMetrics& metrics = {}) {
  for (const Shown& one : metrics) columns.push_back(one.column);
  return {std::move(caption), std::move(columns)};
}

inline Cell cell_of(const statistics::Estimate& estimate, size_t metric) {
  return {estimate.mean[metric], estimate.intervals[metric], estimate.deviation[metric]};
}

/// A rate of 0 or 1 is the same in every resample, so it gets Clopper and Pearson's interval for `patients`.
inline Cell rate_cell(const statistics::Estimate& estimate, size_t metric, int patients) {
  Cell cell = cell_of(estimate, metric);
  if (estimate.draws[metric].empty() || (cell.value != 0 && cell.value != 1)) return cell;
  const double bound = std::pow(0.025, 1.0 / patients);
  cell.interval = cell.value == 1 ? Interval{bound, 1} : Interval{0, 1 - bound};
  return cell;
}

inline std::vector<Cell>& add_row(Table& table, std::vector<Cell> cells, const statistics::Estimate& estimate,
                                  const ShownMetrics& metrics) {
  for (const Shown& one : metrics) cells.push_back(cell_of(estimate, one.metric));
  return table.rows.emplace_back(std::move(cells));
}

/// The end of a caption. `spread` says whether the cells have deviations.
inline std::string how_to_read(const Results& results, bool spread = true) {
  const char* over = results.predictions.folds.size() < 2 ? ""
                     : spread                             ? "; mean ± SD over the folds"
                                                          : "; means over the folds";
  return "Test " + results.nouns() + over +
         (results.fitted.options.resamples > 0 ? ", with 95% intervals." : ".");
}

}  // namespace consilium::report
