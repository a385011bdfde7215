#pragma once

#include <array>
#include <cstdint>

#include "data/images/image.h"

namespace consilium::data {

/// Every image is stretched to a square of this side, and positions are given in it.
inline constexpr int frame_side = 128;

/// How many of a landmark's bits, from the lowest, can be doubtful.
inline constexpr int coarse_bits = 20;

/// Version 1 describes landmarks as they stand in the image, so it recognises no turned, mirrored or inverted
/// copy. Both versions have one layout, but only fingerprints of the same version can be compared.
inline constexpr int fingerprint_version = 2;

/// A spot that stays recognisable when the image is resized, cropped, re-windowed, turned, mirrored or
/// inverted. Its surroundings are first brought into a standard pose.
struct Landmark {
  uint64_t bits = 0;           ///< The signs of their spectrum, coarsest first. 0: unused.
  uint32_t doubtful : 22 = 0;  ///< The few coarse bits that were nearest to flipping.
  uint32_t angle : 8 = 0;      ///< Of the pose's x axis, in 256ths of a full turn.
  uint32_t mirrored : 1 = 0, inverted : 1 = 0;
  uint16_t x = 0, y = 0;  ///< In 256ths of a pixel.
};

/// What it takes to recognise copies of an image. Stored as its bytes.
struct Fingerprint {
  using Plane = std::array<uint64_t, frame_side * frame_side / 64>;

  std::array<Landmark, 96> landmarks;
  /// One bit a pixel: where the fine detail is lighter, and where darker, than its surroundings.
  Plane lighter{}, darker{};
};
static_assert(sizeof(Fingerprint) == 5632);

Fingerprint fingerprint(const Image& image, int version = fingerprint_version);

}  // namespace consilium::data
