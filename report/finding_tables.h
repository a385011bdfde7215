#pragma once

#include "report/results.h"
#include "report/table.h"

/// Tables with a row for each finding, about the headline model. With classes they have no rows.
namespace consilium::report {

/// The findings as they are shown: from the commonest down, and last those with too few positives.
std::vector<int> finding_order(const Results& results);

/// A model that stands beside the headline.
struct Baseline {
  std::string title;
  size_t model;
  const ensemble::Comparison& comparison;
};
/// The control and the clinical baseline, where the headline is compared with them.
std::vector<Baseline> baselines_of(const Results& results);

Table findings_table(const Results& results);
/// Its narrow and short form, for a terminal.
Table findings_summary_table(const Results& results);
Table finding_baselines_table(const Results& results);
Table finding_calibration_table(const Results& results);
Table finding_thresholds_table(const Results& results);
Table finding_weights_table(const Results& results);

}  // namespace consilium::report
