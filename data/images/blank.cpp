#include "data/images/blank.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace consilium::data {

bool is_blank(const Image& image) {
  const size_t count = image.pixels.size();
  std::array<uint8_t, 101> spread{};
  for (size_t i = 0; i < spread.size(); ++i)
    spread[i] = image.pixels[(2 * i + 1) * count / (2 * spread.size())];
  std::ranges::nth_element(spread, spread.begin() + spread.size() / 2);
  const int usual = spread[spread.size() / 2];
  size_t others = 0;
  return std::ranges::none_of(image.pixels,
                              [&](int grey) { return std::abs(grey - usual) > 2 && ++others > count / 100; });
}

}  // namespace consilium::data
