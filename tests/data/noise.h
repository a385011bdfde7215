#pragma once

#include "base/random.h"
#include "data/images/image.h"

namespace consilium::data {

inline Image noise(Key key, int height, int width) {
  Image image{height, width, std::vector<uint8_t>(static_cast<size_t>(height) * width)};
  for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = key.with(i).below(256);
  return image;
}

}  // namespace consilium::data
