#pragma once

#include <array>
#include <cstdint>

#include "data/images/image.h"

namespace consilium::data {

/// Every image is stretched to a square of this side, and positions are given in it.
inline constexpr int frame_side = 128;

/// How many of a landmark's bits, from the lowest, can be doubtful.
inline constexpr int coarse_bits = 20;

/// A spot that stays recognisable when the image is resized, cropped or re-windowed.
struct Landmark {
  uint64_t bits = 0;      ///< The signs of its surroundings' cosine transform, coarsest first. 0: unused.
  uint32_t doubtful = 0;  ///< The few coarse bits that were nearest to flipping.
  uint16_t x = 0, y = 0;  ///< In 256ths of a pixel.
};

/// What it takes to recognise copies of an image. Stored as its bytes.
struct Fingerprint {
  using Plane = std::array<uint64_t, frame_side * frame_side / 64>;

  std::array<Landmark, 96> landmarks;
  /// One bit a pixel: where the fine detail is lighter, and where darker, than its surroundings.
  Plane lighter{}, darker{};
};

Fingerprint fingerprint(const Image& image);

}  // namespace consilium::data
