#include "trainer/classical/features.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace consilium::trainer {

Features::Features(const study::ClassicalFit& settings, int height, int width)
    : pixels_(settings.pixels), histogram_(settings.histogram) {
  if (height < 1 || width < 1 || !(pixels_ || histogram_))
    throw InputError("a classical model has no features: it needs pixels or a histogram");
  const auto margin = [&](int side) {
    return std::max(1L, std::lround(side * (1.0 - settings.mask_centre) / 2));
  };
  const bool masked = settings.mask_centre > 0;
  const size_t top = margin(height), left = margin(width), columns = width;
  for (size_t row = 0; row < static_cast<size_t>(height); ++row) {
    if (masked && row >= top && row + top < static_cast<size_t>(height) && 2 * left < columns)
      runs_.insert(runs_.end(), {{row * columns, left}, {(row + 1) * columns - left, left}});
    else
      runs_.push_back({row * columns, columns});
  }
  for (const Run& run : runs_) visible_ += run.length;
}

void Features::extract(const uint8_t* image, uint8_t* into) const {
  if (pixels_)
    for (const Run& run : runs_) into = std::copy_n(image + run.start, run.length, into);
  if (!histogram_) return;
  std::array<uint32_t, levels> counts{};
  for (const Run& run : runs_)
    for (const uint8_t grey : std::span(image + run.start, run.length)) ++counts[grey];
  const double scale = 255 / std::log1p(visible_);
  for (const uint32_t count : counts) *into++ = static_cast<uint8_t>(std::lround(scale * std::log1p(count)));
}

}  // namespace consilium::trainer
