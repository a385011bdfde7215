#pragma once

#include <array>
#include <optional>

#include "data/copies/fingerprint.h"

namespace consilium::data {

/// In the frame, where the first pixel's middle is at (0.5, 0.5).
using Position = std::array<float, 2>;

/// Lays one image over another: an affine map from the first's frame to the second's.
struct Alignment {
  /// For x and for y: the factors of x and y, and the shift.
  std::array<std::array<float, 3>, 2> rows = {{{1, 0, 0}, {0, 1, 0}}};
  bool inverted = false;  ///< One is a negative of the other.

  Position operator()(const Position& from) const {
    return {rows[0][0] * from[0] + rows[0][1] * from[1] + rows[0][2],
            rows[1][0] * from[0] + rows[1][1] * from[1] + rows[1][2]};
  }
  /// By how much areas grow; negative for a mirror image.
  float determinant() const { return rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]; }
  Alignment reversed() const;
};

/// The alignment that most landmarks agree on, if several do and it stretches no direction more than twofold.
std::optional<Alignment> align(const Fingerprint& a, const Fingerprint& b);

}  // namespace consilium::data
