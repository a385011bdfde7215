#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "trainer/classical/kinds.h"

// Gini's impurity at the thresholds of one feature in one node of a tree. Both kinds have these steps:
// `enter` a node; then for each feature `count` each row at its value, `begin_scan`, and `move_left` each
// value that was counted, from the least, which clears its counts. `purity` is greatest for the best
// threshold.
namespace consilium::trainer {

/// The values that a feature can have.
inline constexpr size_t feature_levels = 256;

/// A training row, and how often the bootstrap drew it. Limits on leaves and splits count it once.
struct TreeRow {
  uint32_t row;
  int32_t label, weight;  ///< The first is 0 for findings.
};

/// Only the classes that occur at a value are visited, so a node costs its rows and not rows times classes.
class ClassImpurity {
 public:
  explicit ClassImpurity(size_t classes)
      : weights_(feature_levels * classes),
        labels_(feature_levels * (classes + 1)),
        totals_(classes),
        moved_(classes) {}

  /// Returns whether the node is mixed.
  bool enter(std::span<const TreeRow> draws) {
    std::ranges::fill(totals_, 0);
    for (const TreeRow draw : draws) totals_[draw.label] += draw.weight;
    all_ = {};
    for (const int64_t weight : totals_) all_.change(0, weight);
    return std::ranges::max(totals_) < all_.total;
  }
  void add_leaf(std::span<const TreeRow> /*draws*/, std::vector<float>& shares) const {
    for (const int64_t weight : totals_) shares.push_back(static_cast<float>(weight) / all_.total);
  }

  void count(size_t value, TreeRow draw) {
    const size_t classes = totals_.size();
    int32_t& weight = weights_[value * classes + draw.label];
    // Without a branch, so it writes one place past the list.
    labels_[value * (classes + 1) + label_counts_[value]] = draw.label;
    label_counts_[value] += weight == 0 ? 1 : 0;
    weight += draw.weight;
  }
  void begin_scan() {
    std::ranges::fill(moved_, 0);
    left_ = {};
    right_ = all_;
  }
  void move_left(size_t value) {
    const size_t classes = totals_.size();
    for (const int32_t c :
         std::span(&labels_[value * (classes + 1)], std::exchange(label_counts_[value], 0))) {
      const int64_t before = moved_[c], after = moved_[c] += std::exchange(weights_[value * classes + c], 0);
      left_.change(before, after);
      right_.change(totals_[c] - before, totals_[c] - after);
    }
  }
  /// Over both sides, the sum of squared class weights over their total.
  double purity() const { return left_.purity() + right_.purity(); }

 private:
  /// The class weights on one side of a threshold.
  struct Side {
    int64_t total = 0, squares = 0;

    /// One class's weight goes from `before` to `after`.
    void change(int64_t before, int64_t after) {
      total += after - before;
      squares += after * after - before * before;
    }
    double purity() const { return static_cast<double>(squares) / total; }
  };

  std::vector<int32_t> weights_;  ///< For each value and class.
  std::vector<int32_t> labels_;   ///< For each value, the classes that have weight there.
  std::array<int32_t, feature_levels> label_counts_{};
  std::vector<int64_t> totals_, moved_;
  Side all_, left_, right_;
};

/// Summed over the findings, for each of which it is the variance of its values.
class FindingImpurity {
 public:
  /// Both must outlive it. `means` stand in for unknown values.
  FindingImpurity(const targets::Targets& targets, std::span<const float> means,
                  std::span<const TreeRow> sample)
      : targets_(targets),
        means_(means),
        blocks_((means.size() + block - 1) / block),
        places_(targets.size()),
        sums_(feature_levels * blocks_),
        totals_(blocks_),
        left_(blocks_) {
    for (const TreeRow draw : sample) {
      places_[draw.row] = static_cast<uint32_t>(values_.size());
      values_.resize(values_.size() + blocks_);
      for (int finding = 0; finding < targets.width(); ++finding)
        if (targets.is_known(draw.row, finding))
          values_[places_[draw.row] + finding / block][finding % block] =
              static_cast<float>(draw.weight * (targets.value(draw.row, finding) - means[finding]));
    }
  }

  bool enter(std::span<const TreeRow> draws) {
    std::ranges::fill(totals_, Block{});
    weight_ = 0;
    bool mixed = false;
    for (const TreeRow draw : draws) {
      add(totals_.data(), &values_[places_[draw.row]]);
      weight_ += draw.weight;
      mixed = mixed || !std::ranges::equal(row_of(draw), row_of(draws[0]));
    }
    return mixed;
  }
  void add_leaf(std::span<const TreeRow> draws, std::vector<float>& shares) const {
    std::vector<int> rows;
    for (const TreeRow draw : draws) rows.insert(rows.end(), draw.weight, static_cast<int>(draw.row));
    std::ranges::copy(prevalences(targets_.select(rows), means_), std::back_inserter(shares));
  }

  void count(size_t value, TreeRow draw) {
    add(&sums_[value * blocks_], &values_[places_[draw.row]]);
    weights_[value] += draw.weight;
  }
  void begin_scan() {
    std::ranges::fill(left_, Block{});
    left_weight_ = 0;
  }
  void move_left(size_t value) {
    for (size_t b = 0; b < blocks_; ++b) left_[b] += std::exchange(sums_[value * blocks_ + b], Block{});
    left_weight_ += std::exchange(weights_[value], 0);
  }
  /// The variance between the two sides.
  double purity() const {
    const float share = static_cast<float>(left_weight_) / static_cast<float>(weight_);
    Block squares{};
    for (size_t b = 0; b < blocks_; ++b) {
      const Block excess = left_[b] - totals_[b] * share;
      squares += excess * excess;
    }
    return (squares[0] + squares[1] + squares[2] + squares[3]) / (share * (1 - share));
  }

 private:
  static constexpr size_t block = 4;
  /// The floats that any x86-64 or ARM processor adds at once.
  using Block = float __attribute__((vector_size(block * sizeof(float))));

  void add(Block* sums, const Block* values) const {
    for (size_t b = 0; b < blocks_; ++b) sums[b] += values[b];
  }
  std::span<const float> row_of(TreeRow draw) const {
    return std::span(targets_.packed()).subspan(draw.row * means_.size(), means_.size());
  }

  const targets::Targets& targets_;
  std::span<const float> means_;
  size_t blocks_;
  std::vector<uint32_t> places_;  ///< For each row that was drawn, where its values start.
  std::vector<Block> values_;     ///< Less the means, times the row's weight.
  std::vector<Block> sums_, totals_, left_;
  std::array<int32_t, feature_levels> weights_{};
  int64_t weight_ = 0, left_weight_ = 0;
};

}  // namespace consilium::trainer
