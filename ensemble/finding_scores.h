#pragma once

#include <span>
#include <vector>

#include "ensemble/tested.h"
#include "statistics/bootstrap.h"
#include "statistics/calibration.h"
#include "statistics/curves.h"
#include "statistics/subgroups.h"

namespace consilium::ensemble {

struct FindingCurves {
  statistics::Curve roc, precision_recall;  ///< Means over the folds, as their areas are.
  /// Mean probability against the share of positives, in each tenth of the folds' rows by probability.
  statistics::Curve reliability, calibrated_reliability;
};

/// One model's test rows, with its calibration for each fold.
struct FindingScorer {
  const statistics::Predictions& predictions;
  const Tested& tested;
  std::span<const FindingCount> counts;
  const statistics::Model& model;
  std::span<const statistics::Calibration> calibrations;

  struct Scores {
    statistics::Subject test;
    std::vector<statistics::Metrics> calibrated;  ///< For each fold. Only the losses are defined.
    std::vector<FindingCurves> curves;            ///< For each finding, if asked for.
  };
  Scores score(bool with_curves) const;
  /// Each subgroup's rows of all folds as one sample.
  std::vector<statistics::Subject> score(std::span<const statistics::Subgroup> subgroups) const;
};

}  // namespace consilium::ensemble
