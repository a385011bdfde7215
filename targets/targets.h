#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "targets/link.h"

namespace consilium::targets {

/// What is learnt: for each image a row of values from 0 to 1, a mask of those that are known, and the link
/// by which a model gives them. Exclusive classes are rows with a single 1.
class Targets {
 public:
  Targets() = default;
  /// From what packed() gave. Values that the link does not allow are a std::invalid_argument.
  Targets(Link link, int width, std::vector<float> packed);
  static Targets of_classes(int classes, const std::vector<int>& indices);
  /// Both go row after row. A value counts where `mask` is not 0.
  static Targets of_findings(int findings, std::vector<float> values, const std::vector<uint8_t>& mask);

  Link link() const { return link_; }
  /// The number of classes or findings, and so of a model's outputs.
  int width() const { return width_; }
  size_t size() const { return packed_.size() / packed_width(link_, width_); }

  bool is_known(size_t row, int column) const {
    return link_ == Link::softmax || packed_[row * width_ + column] >= 0;
  }
  /// 0 where it is not known.
  double value(size_t row, int column) const {
    if (link_ == Link::softmax) return packed_[row] == static_cast<float>(column) ? 1 : 0;
    return std::max(packed_[row * width_ + column], 0.F);
  }

  /// Each row's class: the one way in for code that has a meaning only for exclusive classes. With findings
  /// it is an InputError.
  std::vector<int> class_indices() const;

  Targets select(std::span<const int> rows) const;
  /// Two classes: the rest, then the class `positive`.
  Targets one_against_rest(int positive) const;

  /// What a model must decide in all rows: each one's class, or each known finding.
  int64_t decisions() const;
  /// How many of a row's decisions its probabilities get right. Of equally likely classes the first counts,
  /// and a finding is called above one half.
  int right_decisions(size_t row, const double* probabilities) const;
  /// Summed over a row's decisions. `log_p(column)` is the logarithm of a predicted probability.
  template <class LogProbability>
  double log_likelihood(size_t row, const LogProbability& log_p) const {
    if (link_ == Link::softmax) return log_p(static_cast<int>(packed_[row]));
    double sum = 0;
    for (int column = 0; column < width_; ++column) {
      if (!is_known(row, column)) continue;
      const double yes = log_p(column), no = std::log(std::max(-std::expm1(yes), 0x1p-52));
      sum += value(row, column) * yes + (1 - value(row, column)) * no;
    }
    return sum;
  }

  /// Row after row, as losses and files take them: a class's index, or each finding's value with -1 for an
  /// unknown one.
  const std::vector<float>& packed() const { return packed_; }
  static int packed_width(Link link, int width) { return link == Link::softmax ? 1 : width; }

  bool operator==(const Targets&) const = default;

 private:
  Link link_ = Link::softmax;
  int width_ = 0;
  std::vector<float> packed_;
};

/// The most classes that a study or a table of predictions may have.
inline constexpr int most_classes = 200;

}  // namespace consilium::targets
