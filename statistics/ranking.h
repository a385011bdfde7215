#pragma once

#include <span>
#include <vector>

#include "statistics/predictions.h"

namespace consilium::statistics {

/// Scored rows of one model.
struct ScoredRows {
  int classes = 0;
  Probabilities probabilities;
  std::vector<int> labels;
  std::vector<int> patients;  ///< Numbered alike in all ScoredRows of one analysis.

  void append(const ScoredRows& other, size_t row);
};

/// One row's probability of one class.
struct Ranked {
  double score;
  int patient;
  bool positive;
  bool called = false;  ///< Whether a finding's score reaches its threshold.

  /// From the highest score down; of equal ones, negatives first.
  bool operator<(const Ranked& other) const {
    return score != other.score ? score > other.score : positive < other.positive;
  }
};

/// The rows in order, for one class against the rest.
std::vector<Ranked> rank(const ScoredRows& rows, int label);
/// The rows that are known to have or lack a column's class or finding, in order. Each is its own patient,
/// numbered by its position.
std::vector<Ranked> rank(const Probabilities& probabilities, const targets::Targets& truth, int column);
/// NaN without positives or negatives.
double auroc_of(std::span<const Ranked> ranking);
/// The mean of those over the columns that have one.
double macro_auroc(const Probabilities& probabilities, const targets::Targets& truth);
/// All classes' rankings as one, for a micro average.
std::vector<Ranked> merge(std::span<const std::vector<Ranked>> rankings);

/// Which of the equally wide bins of the calibration error a probability falls in. A bin includes its top.
inline constexpr int calibration_bins = 15;
int calibration_bin(double probability);

}  // namespace consilium::statistics
