#pragma once

#include <random>

#include "base/files.h"
#include "base/random.h"
#include "data/image.h"

namespace consilium::data {

/// A folder that goes when the test ends.
struct Scratch {
  const fs::path path = fs::temp_directory_path() / ("consilium-" + std::to_string(std::random_device()()));

  Scratch() { fs::create_directory(path); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { fs::remove_all(path); }
};

inline Image noise(Key key, int height, int width) {
  Image image{height, width, std::vector<uint8_t>(static_cast<size_t>(height) * width)};
  for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = key.with(i).below(256);
  return image;
}

}  // namespace consilium::data
