#include "data/images/rendering.h"

#include <algorithm>
#include <cmath>

#include "data/images/grey_range.h"

namespace consilium::data {
namespace {

double windowed(double value, const Window& window) {
  if (window.function == "SIGMOID") return 1 / (1 + std::exp(-4 * (value - window.centre) / window.width));
  if (window.function == "LINEAR_EXACT") return (value - window.centre) / window.width + 0.5;
  if (window.width <= 1) return value > window.centre - 0.5 ? 1 : 0;
  return (value - window.centre + 0.5) / (window.width - 1) + 0.5;
}

// One for each stored value from an image's least to its greatest.
struct Stored {
  double level;  // After the modality's transform.
  int64_t pixels = 0;
  bool is_padding = false;
};

std::vector<Stored> stored_values(std::span<const int32_t> values, int lowest, int highest,
                                  const Rendering& rendering) {
  const auto& padding = rendering.padding;
  std::vector<Stored> stored;
  stored.reserve(highest - lowest + 1);
  for (int value = lowest; value <= highest; ++value)
    stored.push_back(
        {rendering.modality ? (*rendering.modality)(value) : value * rendering.slope + rendering.intercept, 0,
         padding && value >= padding->first && value <= padding->second});
  for (const int32_t value : values) ++stored[value - lowest].pixels;
  return stored;
}

// From 0 for black to 1 for white, before inversion. Empty if the file does not say.
std::vector<double> as_stated(const std::vector<Stored>& stored, const Rendering& rendering) {
  std::vector<double> shades;
  if (rendering.voi) {
    // Some devices declare fewer bits than their entries have.
    const double white =
        std::max<int>((1 << rendering.voi->bits) - 1, std::ranges::max(rendering.voi->entries));
    for (const Stored& value : stored) shades.push_back((*rendering.voi)(value.level) / white);
  } else if (rendering.window) {
    for (const Stored& value : stored) shades.push_back(windowed(value.level, *rendering.window));
  }
  return shades;
}

// Whether nearly all pixels would be black or white, or one grey. The least and the greatest value may be
// background.
bool misses_the_pixels(const std::vector<double>& shades, const std::vector<Stored>& stored) {
  constexpr double grey = 1.0 / 255;
  int64_t all = 0, between = 0;
  double darkest = 1, lightest = 0;
  for (size_t i = 1; i + 1 < stored.size(); ++i) {
    if (stored[i].pixels == 0 || stored[i].is_padding) continue;
    all += stored[i].pixels;
    between += shades[i] > grey / 2 && shades[i] < 1 - grey / 2 ? stored[i].pixels : 0;
    darkest = std::min(darkest, shades[i]), lightest = std::max(lightest, shades[i]);
  }
  return all > 0 && (20 * between < all || lightest - darkest < 4 * grey);
}

std::vector<double> stretched(const std::vector<Stored>& stored, bool invert) {
  std::vector<Level> levels;
  for (const Stored& value : stored)
    if (value.pixels > 0 && !value.is_padding) levels.push_back({value.level, value.pixels});
  std::vector<double> shades(stored.size());
  if (levels.empty()) return shades;
  // A modality table need not rise steadily.
  std::ranges::sort(levels, {}, &Level::value);
  const bool is_deep = stored.size() > 256;
  const auto [black, white] =
      is_deep ? grey_range(levels) : std::pair(levels.front().value, levels.back().value);
  for (size_t i = 0; i < stored.size() && white > black; ++i) {
    shades[i] = (stored[i].level - black) / (white - black);
    if (stored[i].is_padding && (shades[i] < 0 || shades[i] > 1)) shades[i] = invert ? 1 : 0;
  }
  return shades;
}

}  // namespace

double Lut::operator()(double value) const {
  return entries[static_cast<size_t>(std::clamp<double>(value - first, 0, entries.size() - 1))];
}

Rendered render(std::span<const int32_t> values, const Rendering& rendering) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  const std::vector<Stored> stored = stored_values(values, lowest, highest, rendering);
  std::vector<double> shades = as_stated(stored, rendering);
  const bool missed = !shades.empty() && misses_the_pixels(shades, stored);
  if (shades.empty() || missed) shades = stretched(stored, rendering.invert);
  std::vector<uint8_t> greys(shades.size()), pixels(values.size());
  std::ranges::transform(shades, greys.begin(), [&](double shade) {
    return std::lround(255 * std::clamp(rendering.invert ? 1 - shade : shade, 0.0, 1.0));
  });
  std::ranges::transform(values, pixels.begin(),
                         [grey = greys.data(), lowest](int32_t value) { return grey[value - lowest]; });
  return {std::move(pixels), missed};
}

}  // namespace consilium::data
