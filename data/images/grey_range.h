#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace consilium::data {

/// A value that occurs in an image, and in how many pixels.
struct Level {
  double value;
  int64_t pixels;
};

/// The values that become black and white in a deep image: its least and its greatest, apart from hot pixels,
/// markers and padding that lie far from the rest. `levels` are not empty, and ascend.
std::pair<double, double> grey_range(std::span<const Level> levels);

}  // namespace consilium::data
