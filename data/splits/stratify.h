#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "data/store/sample.h"

namespace consilium::data {

/// Deals `rows` into parts, a whole group at a time, so that each part has about its share of every class,
/// or of the images and of every finding's positives. Where a class has groups enough, every part gets some
/// of it. The parts are ascending.
std::vector<std::vector<int>> stratify(std::span<const Sample> samples, std::span<const int> rows,
                                       const std::vector<double>& shares, Key key);

}  // namespace consilium::data
