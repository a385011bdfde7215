#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/classical/kinds.h"

namespace consilium::trainer {

struct TreeNode {
  int32_t feature = -1;   ///< -1 marks a leaf.
  int32_t threshold = 0;  ///< Values up to it go left.
  int32_t next = 0;       ///< The left child, which the right one follows. For a leaf, its row of shares.
};

struct Tree {
  std::vector<TreeNode> nodes;  ///< The root comes first, and children after their parent.
  std::vector<float> shares;    ///< Of each class or finding in each leaf.
};

/// Grows one tree on a bootstrap sample. `columns` holds the training set's samples, feature after feature.
/// `means` are its prevalences(), and empty for classes.
Tree grow_tree(const TrainingSet& training_set, const uint8_t* columns, std::span<const float> means,
               Key key);

}  // namespace consilium::trainer
