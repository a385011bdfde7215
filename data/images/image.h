#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/files.h"

namespace consilium::data {

/// An 8-bit grey image, row by row.
struct Image {
  int height = 0, width = 0;
  std::vector<uint8_t> pixels;
  bool operator==(const Image&) const = default;
};

/// Stretches to exactly this size: area averages along an axis that shrinks, linear interpolation along one
/// that grows. Integer arithmetic, so every machine gives the same bytes.
Image resize(const Image& image, int height, int width);
/// Shrinks until no side exceeds `max_side`, keeping the shape. Never enlarges.
Image limit_side(Image image, int max_side);
/// The height and width that limit_side() gives.
std::pair<int, int> limited_size(int height, int width, int max_side);

/// Equal for images of equal size and pixels.
std::string pixel_digest(const Image& image);

/// The bytes of a PNG file.
std::string encode_png(const Image& image);
/// `rgb` holds height x width x 3 bytes.
std::string encode_png(std::span<const uint8_t> rgb, int height, int width);
/// Makes the folders above `path`.
void write_png(const fs::path& path, const Image& image);
void write_png(const fs::path& path, std::span<const uint8_t> rgb, int height, int width);

}  // namespace consilium::data
