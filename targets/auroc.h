#pragma once

#include <span>

#include "targets/targets.h"

namespace consilium::targets {

/// The mean AU-ROC of the columns that have both a known positive and a known negative; NaN if none has.
/// `scores` go row after row.
double mean_auroc(const Targets& truth, std::span<const double> scores);

}  // namespace consilium::targets
