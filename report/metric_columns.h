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

/// The metric that the results lead with.
inline const Shown& lead_metric(const Results& results) {
  return results.has_findings() ? shown::auroc : shown::accuracy;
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
