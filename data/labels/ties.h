#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace consilium::data {

/// Sets of items that are tied together, directly or through others.
class Ties {
 public:
  explicit Ties(size_t count) : parent_(count) { std::iota(parent_.begin(), parent_.end(), 0); }

  /// The first item of its set.
  int root(int item) {
    while (parent_[item] != item) item = parent_[item] = parent_[parent_[item]];
    return item;
  }
  void tie(int a, int b) {
    const int one = root(a), other = root(b);
    parent_[std::max(one, other)] = std::min(one, other);
  }

 private:
  std::vector<int> parent_;
};

}  // namespace consilium::data
