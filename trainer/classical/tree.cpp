#include "trainer/classical/tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace consilium::trainer {
namespace {

constexpr size_t levels = 256;

/// A training row, and how often the bootstrap drew it. Limits on leaves and splits count it once.
struct Draw {
  uint32_t row;
  int32_t label, weight;
};

struct Split {
  int feature = -1, threshold = 0;
  /// Over both sides, the sum of squared class weights over their total. Gini's opposite.
  double purity = 0;
};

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

std::vector<Draw> bootstrap(const std::vector<int>& labels, Key key) {
  std::vector<int> weights(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) ++weights[key.with(i).below(labels.size())];
  std::vector<Draw> draws;
  for (uint32_t row = 0; row < labels.size(); ++row)
    if (weights[row] > 0) draws.push_back({row, labels[row], weights[row]});
  return draws;
}

/// Finds a node's best split. A feature has only 256 values, so counting them takes the place of sorting.
/// Only the classes that occur at a value are visited, so a node costs its rows and not rows times classes.
class Splitter {
 public:
  Splitter(const TrainingSet& training_set, const uint8_t* columns)
      : training_set_(training_set),
        columns_(columns),
        order_(training_set.samples.features),
        weights_(levels * training_set.classes),
        labels_(levels * (training_set.classes + 1)),
        left_(training_set.classes) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  const uint8_t* column(size_t feature) const { return columns_ + feature * training_set_.samples.count; }

  Split best_split(std::span<const Draw> draws, const std::vector<int64_t>& totals, Key key) {
    const auto tries = static_cast<size_t>(std::sqrt(order_.size()));
    const auto choose = [&](size_t i) {
      std::swap(order_[i], order_[i + key.with(i).below(order_.size() - i)]);
    };
    Side all;
    for (const int64_t weight : totals) all.change(0, weight);
    Split best;
    bool varies = false;
    choose(0);
    // Past the usual number only while every feature was constant, as in a black border.
    for (size_t i = 0; i < order_.size() && (i < tries || !varies); ++i) {
      if (i + 1 < order_.size()) {
        choose(i + 1);
        prefetch(draws, column(order_[i + 1]));
      }
      count(draws, column(order_[i]));
      varies |= scan(order_[i], draws.size(), totals, all, best);
    }
    return best;
  }

 private:
  static void prefetch(std::span<const Draw> draws, const uint8_t* values) {
    const size_t step = draws.size() / 32 + 1;
    for (size_t i = 0; i < draws.size(); i += step) __builtin_prefetch(values + draws[i].row);
  }

  void count(std::span<const Draw> draws, const uint8_t* values) {
    const size_t classes = left_.size();
    for (const Draw draw : draws) {
      const size_t value = values[draw.row];
      int32_t& weight = weights_[value * classes + draw.label];
      // Without a branch, so it writes one place past the list.
      labels_[value * (classes + 1) + label_counts_[value]] = draw.label;
      label_counts_[value] += weight == 0 ? 1 : 0;
      weight += draw.weight;
      ++rows_[value];
      present_[value / 64] |= uint64_t{1} << (value % 64);
    }
  }

  /// Tries each threshold between the counted values, and clears the counts. Returns whether there is one.
  bool scan(int feature, int64_t rows, const std::vector<int64_t>& totals, Side right, Split& best) {
    const size_t classes = left_.size();
    Side left;
    std::ranges::fill(left_, 0);
    const int64_t least = std::max(training_set_.settings.min_leaf, 1);
    int64_t left_rows = 0;
    int previous = -1, distinct = 0;
    for (size_t word = 0; word < present_.size(); ++word) {
      for (uint64_t bits = std::exchange(present_[word], 0); bits != 0; bits &= bits - 1, ++distinct) {
        const int value = static_cast<int>(word * 64) + std::countr_zero(bits);
        if (left_rows >= least && rows - left_rows >= least) {
          const double found = left.purity() + right.purity();
          if (found > best.purity) best = {feature, (previous + value) / 2, found};
        }
        for (const int32_t c :
             std::span(&labels_[value * (classes + 1)], std::exchange(label_counts_[value], 0))) {
          const int64_t before = left_[c],
                        after = left_[c] += std::exchange(weights_[value * classes + c], 0);
          left.change(before, after);
          right.change(totals[c] - before, totals[c] - after);
        }
        left_rows += std::exchange(rows_[value], 0);
        previous = value;
      }
    }
    return distinct > 1;
  }

  const TrainingSet& training_set_;
  const uint8_t* columns_;
  std::vector<int> order_;        ///< The features, shuffled as far as a node needs.
  std::vector<int32_t> weights_;  ///< For each value and class.
  std::vector<int32_t> labels_;   ///< For each value, the classes that have weight there.
  std::array<int32_t, levels> rows_{}, label_counts_{};
  std::array<uint64_t, levels / 64> present_{};
  std::vector<int64_t> left_;
};

}  // namespace

Tree grow_tree(const TrainingSet& training_set, const uint8_t* columns, Key key) {
  std::vector<Draw> sample = bootstrap(training_set.labels, key.with("bootstrap"));
  Splitter splitter(training_set, columns);
  const int64_t least_rows =
      std::max<int64_t>(training_set.settings.min_split, int64_t{2} * training_set.settings.min_leaf);
  Tree tree;
  std::vector<std::span<Draw>> pending{sample};
  for (size_t node = 0; node < pending.size(); ++node) {
    const std::span<Draw> draws = pending[node];
    std::vector<int64_t> totals(training_set.classes);
    for (const Draw draw : draws) totals[draw.label] += draw.weight;
    const int64_t total = std::reduce(totals.begin(), totals.end());
    const bool may_split = std::ssize(draws) >= least_rows && std::ranges::max(totals) < total;
    const Split split = may_split ? splitter.best_split(draws, totals, key.with(node)) : Split{};
    if (split.feature < 0) {
      tree.nodes.push_back({.next = static_cast<int32_t>(tree.shares.size() / training_set.classes)});
      for (const int64_t weight : totals) tree.shares.push_back(static_cast<float>(weight) / total);
      continue;
    }
    tree.nodes.push_back({split.feature, split.threshold, static_cast<int32_t>(pending.size())});
    const uint8_t* values = splitter.column(split.feature);
    const auto right =
        std::ranges::stable_partition(draws, [&](Draw draw) { return values[draw.row] <= split.threshold; });
    pending.insert(pending.end(), {draws.first(draws.size() - right.size()), draws.last(right.size())});
  }
  return tree;
}

}  // namespace consilium::trainer
