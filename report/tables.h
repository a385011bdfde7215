#pragma once

#include "report/results.h"
#include "report/table.h"

/// The tables of results. One that has nothing to say has no rows.
namespace consilium::report {

/// The models' positions as they are shown: the headline, other ensembles, members, then the baselines.
/// Auxiliary models are left out.
std::vector<size_t> display_order(const Results& results);

/// The narrow form of models_table(), for a terminal.
Table summary_table(const Results& results);
Table models_table(const Results& results);
/// Every metric of every model, a row each.
Table metrics_table(const Results& results);
Table auxiliary_table(const Results& results);
Table seeds_table(const Results& results);
Table comparisons_table(const Results& results);
Table baselines_table(const Results& results);
Table t_test_table(const Results& results);
Table calibration_table(const Results& results);
Table operating_point_table(const Results& results);
Table weights_table(const Results& results);

/// These show the headline model.
Table classes_table(const Results& results);
Table folds_table(const Results& results);
Table subgroups_table(const Results& results);

}  // namespace consilium::report
