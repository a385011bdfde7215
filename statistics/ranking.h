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

  /// From the highest score down; of equal ones, negatives first.
  bool operator<(const Ranked& other) const {
    return score != other.score ? score > other.score : positive < other.positive;
  }
};

/// The rows in order, for one class against the rest.
std::vector<Ranked> rank(const ScoredRows& rows, int label);
/// All classes' rankings as one, for a micro average.
std::vector<Ranked> merge(std::span<const std::vector<Ranked>> rankings);

/// Which of the equally wide bins of the calibration error a probability falls in. A bin includes its top.
inline constexpr int calibration_bins = 15;
int calibration_bin(double probability);

}  // namespace consilium::statistics
