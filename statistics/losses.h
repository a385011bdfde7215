#pragma once

#include <array>

#include "statistics/metrics.h"
#include "statistics/ranking.h"

namespace consilium::statistics {

/// Sums from which the log loss, Brier score and calibration error of one class or finding follow.
class Losses {
 public:
  void add(double probability, bool positive) {
    const double gap = probability - (positive ? 1 : 0);
    ++rows_;
    log_loss_ -= safe_log(positive ? probability : 1 - probability);
    brier_ += gap * gap;
    gaps_[calibration_bin(probability)] += gap;
  }
  void add(const Losses& other);

  /// `first` is the position of the log loss, which the other two follow. Without rows they are undefined.
  void set(size_t first, Metrics& metrics) const;

 private:
  double rows_ = 0, log_loss_ = 0, brier_ = 0;
  std::array<double, calibration_bins> gaps_{};
};

/// Sets the losses of each class and their averages. `support` is as average_classes() takes it.
void set_losses(std::span<const Losses> classes, std::span<const double> support, Metrics& metrics);

}  // namespace consilium::statistics
