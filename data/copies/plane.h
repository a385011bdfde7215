#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "data/images/image.h"

namespace consilium::data {

/// A square of numbers inside a border that repeats its edge. Filters run over it as one long row.
struct Plane {
  static constexpr int border = 8;
  int side, stride;
  std::vector<float> values;

  explicit Plane(int side)
      : side(side), stride(side + 2 * border), values(static_cast<size_t>(stride) * stride) {}
  explicit Plane(const Image& image) : Plane(image.width) {
    for (int y = -border; y < side + border; ++y) {
      const uint8_t* from = &image.pixels[std::clamp(y, 0, side - 1) * side];
      std::fill_n(at(-border, y), border, from[0]);
      std::copy_n(from, side, at(0, y));
      std::fill_n(at(side, y), border, from[side - 1]);
    }
  }
  float* at(int x, int y) { return &values[(y + border) * stride + x + border]; }
  const float* at(int x, int y) const { return &values[(y + border) * stride + x + border]; }
};

inline void blur_along(const std::vector<float>& from, std::vector<float>& to, size_t step) {
  const float* __restrict in = from.data();
  float* __restrict out = to.data();
  for (size_t i = step, end = from.size() - step; i < end; ++i)
    out[i] = 0.25F * (in[i - step] + in[i + step]) + 0.5F * in[i];
}

/// Each reach adds a variance of half its square.
inline Plane blurred(Plane plane, std::initializer_list<int> reaches) {
  std::vector<float> between(plane.values.size());
  for (const int reach : reaches) {
    blur_along(plane.values, between, reach);
    blur_along(between, plane.values, reach * plane.stride);
  }
  return plane;
}

/// The values at these positions, by linear interpolation. They must lie within the border.
template <size_t count>
std::array<float, count> sample(const Plane& plane, std::array<float, count> x, std::array<float, count> y) {
  std::array<int, count> corners;
  for (size_t i = 0; i < count; ++i) {
    const int left = static_cast<int>(x[i] += Plane::border), top = static_cast<int>(y[i] += Plane::border);
    corners[i] = top * plane.stride + left;
    x[i] -= left, y[i] -= top;
  }
  // Only the fetching is not vector code, so it takes two neighbours at a time.
  std::array<float, 2 * count> upper, lower;
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(&upper[2 * i], &plane.values[corners[i]], 2 * sizeof(float));
    std::memcpy(&lower[2 * i], &plane.values[corners[i] + plane.stride], 2 * sizeof(float));
  }
  const auto mix = [](float from, float to, float share) { return from + share * (to - from); };
  std::array<float, count> values;
  for (size_t i = 0; i < count; ++i)
    values[i] =
        mix(mix(upper[2 * i], upper[2 * i + 1], x[i]), mix(lower[2 * i], lower[2 * i + 1], x[i]), y[i]);
  return values;
}

}  // namespace consilium::data
