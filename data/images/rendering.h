#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace consilium::data {

/// A DICOM look-up table. Values beyond either end take that end's entry.
struct Lut {
  int first = 0;  ///< The value that the first entry is for.
  int bits = 16;
  std::vector<uint16_t> entries;  ///< Never empty.

  double operator()(double value) const;
};

struct Window {
  double centre = 0, width = 1;
  std::string function;  ///< "LINEAR_EXACT" or "SIGMOID"; anything else is linear.
};

/// How a DICOM file's stored values become grey, by part 3, section C.11 of the standard.
struct Rendering {
  std::optional<Lut> modality;  ///< Goes before slope and intercept.
  double slope = 1, intercept = 0;
  std::optional<Lut> voi;  ///< Goes before the window.
  std::optional<Window> window;
  bool invert = false;
  /// The least and the greatest stored value of pixels that are no part of the image.
  std::optional<std::pair<int, int>> padding;
};

struct Rendered {
  std::vector<uint8_t> pixels;
  bool window_missed = false;
};

/// Without a VOI table or a window, or with one that misses nearly all pixels, the image is stretched over
/// its grey_range(), and its padding is black. `values` are not empty and within 16 bits.
Rendered render(std::span<const int32_t> values, const Rendering& rendering);

}  // namespace consilium::data
