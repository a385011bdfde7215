#pragma once

#include "base/random.h"
#include "trainer/kernels/windows.h"

/// Kernels that put a batch together. Their lists travel as launch arguments, so nothing is uploaded.
namespace consilium::trainer::kernels {

inline constexpr int images_per_launch = 64;

/// A row is one image's values.
struct Gather {
  const void* from[images_per_launch];
  Matrix to;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    to.store<T>(row, column, Pack<N>::load(static_cast<const T*>(from[row]) + column));
  }
};

/// Samples 8-bit images through affine maps, bilinearly, into float32 in [0, 1]. A row is one line of an
/// image.
struct Warp {
  struct Image {
    const uint8_t* pixels;
    float map[6];  ///< The pixel (x, y) shows (map[0] x + map[1] y + map[2], map[3] x + map[4] y + map[5]).
    float brightness;
  };
  Image images[images_per_launch];
  Matrix to;
  int height, width;
  bool nearest_fill;

  CONSILIUM_KERNEL float pixel(const Image& image, int y, int x) const {
    const int near_y = lesser(greater(y, 0), height - 1), near_x = lesser(greater(x, 0), width - 1);
    return nearest_fill || (near_y == y && near_x == x) ? image.pixels[near_y * width + near_x] : 0;
  }

  template <class, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Image& image = images[row / height];
    const float line = row % height;
    Pack<N> grey = 0.F;
    for (int i = 0; i < N; ++i) {
      const float from_x = image.map[0] * (column + i) + image.map[1] * line + image.map[2];
      const float from_y = image.map[3] * (column + i) + image.map[4] * line + image.map[5];
      const int x = static_cast<int>(floorf(from_x)), y = static_cast<int>(floorf(from_y));
      const float right = from_x - x, down = from_y - y;
      const float upper = pixel(image, y, x) * (1 - right) + pixel(image, y, x + 1) * right;
      const float lower = pixel(image, y + 1, x) * (1 - right) + pixel(image, y + 1, x + 1) * right;
      grey.v[i] = upper * (1 - down) + lower * down;
    }
    grey = grey / 255.F + image.brightness;
    to.store<float>(row, column, if_less(grey, 0.F, 0.F, if_less(1.F, grey, 1.F, grey)));
  }
};

/// Changes the greys of what Warp has written, in place. A row is one line of an image.
struct Retouch {
  struct Image {
    float gamma, contrast, noise;
    uint64_t noise_key;
    int top, left, height, width;  ///< Of the black rectangle.
  };
  Image images[images_per_launch];
  Matrix grey;
  int height;

  /// By Box and Muller.
  static CONSILIUM_KERNEL float normal(uint64_t bits) {
    const float radius = sqrtf(-2 * logf((static_cast<int>(bits >> 40) + 1) * 0x1p-24F));
    return radius * cosf(static_cast<int>(bits & 0xFFFFFF) * (6.2831853F * 0x1p-24F));
  }

  template <class, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Image& image = images[row / height];
    const int y = row % height;
    const Key line = Key(image.noise_key).with(y);
    const bool crosses = y >= image.top && y < image.top + image.height;
    Pack<N> values = grey.load<float, N>(row, column);
    for (int i = 0; i < N; ++i) {
      const int x = column + i;
      float value = image.gamma == 1 ? values.v[i] : powf(values.v[i], image.gamma);
      value = 0.5F + (value - 0.5F) * image.contrast;
      if (image.noise > 0) value += image.noise * normal(Key(line.bits() + x).bits());
      values.v[i] = crosses && x >= image.left && x < image.left + image.width ? 0 : value;
    }
    grey.store<float>(row, column, if_less(values, 0.F, 0.F, if_less(1.F, values, 1.F, values)));
  }
};

/// Hands a step's settings and targets to the device. A row is one value; there is one column.
struct BeginStep {
  static constexpr int values_per_launch = 512;

  Step step;
  float targets[values_per_launch];
  Step* step_to;
  float* targets_to;

  template <class, int>
  CONSILIUM_KERNEL void at(int row, int /*column*/) const {
    if (row == 0) *step_to = step;
    targets_to[row] = targets[row];
  }
};

}  // namespace consilium::trainer::kernels
