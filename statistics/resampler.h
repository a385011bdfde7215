#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "statistics/losses.h"

namespace consilium::statistics {

/// How often each of several resamples drew one patient. They are tallied side by side in vector registers.
/// Bytes keep the draws of many patients in the cache, from which every ranking takes them in its own order.
inline constexpr size_t lanes = 32;
using Draws = std::array<uint8_t, lanes>;

/// Rows that are sorted once, so that tallying a resample is one pass of additions.
class Resampler {
 public:
  /// What a row adds to a tally.
  struct Term {
    int patient, label, prediction, bin;
    double log_loss, brier, overconfidence;
  };
  /// A class's ranking down to its last positive, cut into steps at each score that positives have.
  struct Staircase {
    struct Step {
      int negatives_above = 0, tied_negatives = 0, positives = 0;
    };
    std::vector<Step> steps;
    std::vector<int> patients;
  };
  /// What the rows of which one finding is known add to a tally.
  struct Finding {
    Finding() = default;
    Finding(std::span<const Ranked> ranking, bool has_threshold, bool averaged);

    Staircase staircase;
    std::vector<int> below, hits, false_alarms;  ///< Patients. The first are those under the staircase.
    Losses losses;
    bool has_threshold = false, averaged = false;
  };

  explicit Resampler(const ScoredRows& rows);
  /// `pooled` is all their rankings merged, or empty. The micro areas come from it, and have no interval.
  Resampler(std::vector<Finding> findings, std::span<const Ranked> pooled);

  /// With every row counted once.
  const Metrics& metrics() const { return metrics_; }
  /// Calls `use` with each lane and its tally. `patients` has an entry for every patient.
  void resample(std::span<const Draws> patients, const std::function<void(size_t, const Tally&)>& use) const;
  /// Empty for classes.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  int classes_;
  std::vector<Term> terms_;
  std::vector<Staircase> staircases_;  ///< One for each class, and last that of all classes pooled.
  std::vector<Finding> findings_;      ///< In place of those two.
  Metrics metrics_;
};

/// The metrics that need no ranking; the others are meaningless. Much cheaper than a Resampler.
Metrics unranked_metrics(const ScoredRows& rows);

}  // namespace consilium::statistics
