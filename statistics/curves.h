#pragma once

#include <span>
#include <vector>

#include "statistics/ranking.h"

namespace consilium::statistics {

struct Point {
  double x = 0, y = 0;
};
using Curve = std::vector<Point>;

/// False against true positive rate, at each distinct score. Empty without positives or negatives.
Curve roc_curve(std::span<const Ranked> ranking);
/// Recall against precision, as the steps whose area is the average precision. Empty without positives.
Curve precision_recall_curve(std::span<const Ranked> ranking);

/// The mean height of curves from x = 0 to 1, at `steps` equal steps. Empty ones are left out.
Curve mean_curve(std::span<const Curve> curves, int steps);

struct ReliabilityBin {
  double confidence = 0, accuracy = 0, rows = 0;
};

/// The bins of the calibration error that hold a row.
std::vector<ReliabilityBin> reliability(const ScoredRows& rows);

}  // namespace consilium::statistics
