#include "data/images/rendering.h"

#include <algorithm>
#include <cmath>

namespace consilium::data {
namespace {

double windowed(double value, const Window& window) {
  if (window.function == "SIGMOID") return 1 / (1 + std::exp(-4 * (value - window.centre) / window.width));
  if (window.function == "LINEAR_EXACT") return (value - window.centre) / window.width + 0.5;
  if (window.width <= 1) return value > window.centre - 0.5 ? 1 : 0;
  return (value - window.centre + 0.5) / (window.width - 1) + 0.5;
}

// Over the values that occur, since a modality table need not rise steadily.
void stretch(std::vector<double>& levels, std::span<const int32_t> values, int lowest) {
  std::vector<uint8_t> occurs(levels.size());
  for (const int32_t value : values) occurs[value - lowest] = 1;
  double black = levels.front(), white = black;
  for (size_t i = 0; i < levels.size(); ++i)
    if (occurs[i] != 0) black = std::min(black, levels[i]), white = std::max(white, levels[i]);
  for (double& level : levels) level = white > black ? (level - black) / (white - black) : 0;
}

}  // namespace

double Lut::operator()(double value) const {
  return entries[static_cast<size_t>(std::clamp<double>(value - first, 0, entries.size() - 1))];
}

std::vector<uint8_t> render(std::span<const int32_t> values, const Rendering& rendering) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  std::vector<double> levels;
  for (int value = lowest; value <= highest; ++value)
    levels.push_back(rendering.modality ? (*rendering.modality)(value)
                                        : value * rendering.slope + rendering.intercept);
  if (rendering.voi) {
    // Some devices declare fewer bits than their entries have.
    const double white =
        std::max<int>((1 << rendering.voi->bits) - 1, std::ranges::max(rendering.voi->entries));
    for (double& level : levels) level = (*rendering.voi)(level) / white;
  } else if (rendering.window) {
    for (double& level : levels) level = windowed(level, *rendering.window);
  } else {
    stretch(levels, values, lowest);
  }
  std::vector<uint8_t> greys(levels.size()), pixels(values.size());
  std::ranges::transform(levels, greys.begin(), [&](double level) {
    return std::lround(255 * std::clamp(rendering.invert ? 1 - level : level, 0.0, 1.0));
  });
  std::ranges::transform(values, pixels.begin(),
                         [grey = greys.data(), lowest](int32_t value) { return grey[value - lowest]; });
  return pixels;
}

}  // namespace consilium::data
