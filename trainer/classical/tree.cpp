#include "trainer/classical/tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "trainer/classical/impurity.h"

namespace consilium::trainer {
namespace {

struct Split {
  int feature = -1, threshold = 0;
  double purity = 0;
};

std::vector<TreeRow> bootstrap(const TrainingSet& training_set, Key key) {
  const targets::Targets& targets = training_set.targets;
  const size_t rows = targets.size(), most = training_set.settings.max_samples;
  std::vector<int> weights(rows);
  for (size_t i = 0; i < (most > 0 ? std::min(rows, most) : rows); ++i) ++weights[key.with(i).below(rows)];
  const std::vector<int> labels =
      targets.link() == targets::Link::softmax ? targets.class_indices() : std::vector<int>(rows);
  std::vector<TreeRow> draws;
  for (uint32_t row = 0; row < rows; ++row)
    if (weights[row] > 0) draws.push_back({row, labels[row], weights[row]});
  return draws;
}

/// Finds a node's best split. A feature has only 256 values, so counting them takes the place of sorting.
template <class Impurity>
class Splitter {
 public:
  Splitter(const TrainingSet& training_set, const uint8_t* columns, Impurity& impurity)
      : training_set_(training_set),
        columns_(columns),
        impurity_(impurity),
        order_(training_set.samples.features) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  const uint8_t* column(size_t feature) const { return columns_ + feature * training_set_.samples.count; }

  /// The impurity must have entered the node.
  Split best_split(std::span<const TreeRow> draws, Key key) {
    const auto tries = static_cast<size_t>(std::sqrt(order_.size()));
    const auto choose = [&](size_t i) {
      std::swap(order_[i], order_[i + key.with(i).below(order_.size() - i)]);
    };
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
      varies |= scan(order_[i], draws.size(), best);
    }
    return best;
  }

 private:
  static void prefetch(std::span<const TreeRow> draws, const uint8_t* values) {
    const size_t step = draws.size() / 32 + 1;
    for (size_t i = 0; i < draws.size(); i += step) __builtin_prefetch(values + draws[i].row);
  }

  void count(std::span<const TreeRow> draws, const uint8_t* values) {
    for (const TreeRow draw : draws) {
      const size_t value = values[draw.row];
      impurity_.count(value, draw);
      ++rows_[value];
      present_[value / 64] |= uint64_t{1} << (value % 64);
    }
  }

  /// Tries each threshold between the counted values, and clears the counts. Returns whether there is one.
  bool scan(int feature, int64_t rows, Split& best) {
    impurity_.begin_scan();
    const int64_t least = std::max(training_set_.settings.min_leaf, 1);
    int64_t left_rows = 0;
    int previous = -1, distinct = 0;
    for (size_t word = 0; word < present_.size(); ++word) {
      for (uint64_t bits = std::exchange(present_[word], 0); bits != 0; bits &= bits - 1, ++distinct) {
        const int value = static_cast<int>(word * 64) + std::countr_zero(bits);
        if (left_rows >= least && rows - left_rows >= least) {
          const double found = impurity_.purity();
          if (found > best.purity) best = {feature, (previous + value) / 2, found};
        }
        impurity_.move_left(value);
        left_rows += std::exchange(rows_[value], 0);
        previous = value;
      }
    }
    return distinct > 1;
  }

  const TrainingSet& training_set_;
  const uint8_t* columns_;
  Impurity& impurity_;
  std::vector<int> order_;  ///< The features, shuffled as far as a node needs.
  std::array<int32_t, feature_levels> rows_{};
  std::array<uint64_t, feature_levels / 64> present_{};
};

template <class Impurity>
Tree grow(const TrainingSet& training_set, const uint8_t* columns, std::span<TreeRow> sample,
          Impurity impurity, Key key) {
  Splitter splitter(training_set, columns, impurity);
  const int64_t least_rows =
      std::max<int64_t>(training_set.settings.min_split, int64_t{2} * training_set.settings.min_leaf);
  Tree tree;
  std::vector<std::span<TreeRow>> pending{sample};
  for (size_t node = 0; node < pending.size(); ++node) {
    const std::span<TreeRow> draws = pending[node];
    const bool may_split = impurity.enter(draws) && std::ssize(draws) >= least_rows;
    const Split split = may_split ? splitter.best_split(draws, key.with(node)) : Split{};
    if (split.feature < 0) {
      tree.nodes.push_back({.next = static_cast<int32_t>(tree.shares.size() / training_set.targets.width())});
      impurity.add_leaf(draws, tree.shares);
      continue;
    }
    tree.nodes.push_back({split.feature, split.threshold, static_cast<int32_t>(pending.size())});
    const uint8_t* values = splitter.column(split.feature);
    const auto right = std::ranges::stable_partition(
        draws, [&](TreeRow draw) { return values[draw.row] <= split.threshold; });
    pending.insert(pending.end(), {draws.first(draws.size() - right.size()), draws.last(right.size())});
  }
  return tree;
}

}  // namespace

Tree grow_tree(const TrainingSet& training_set, const uint8_t* columns, std::span<const float> means,
               Key key) {
  std::vector<TreeRow> sample = bootstrap(training_set, key.with("bootstrap"));
  const targets::Targets& targets = training_set.targets;
  if (means.empty()) return grow(training_set, columns, sample, ClassImpurity(targets.width()), key);
  return grow(training_set, columns, sample, FindingImpurity(targets, means, sample), key);
}

}  // namespace consilium::trainer
