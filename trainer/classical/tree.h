#pragma once

#include <cstdint>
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
  std::vector<float> shares;    ///< Of each class in each leaf.
};

/// Grows one tree on a bootstrap sample. `columns` holds the lesson's samples, feature after feature.
Tree grow_tree(const TrainingSet& training_set, const uint8_t* columns, Key key);

}  // namespace consilium::trainer
