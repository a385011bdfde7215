#include <gtest/gtest.h>
#include <libdeflate.h>

#include <algorithm>
#include <cmath>

#include "data/images/decode.h"
#include "data/images/grey_range.h"
#include "tests/data/noise.h"

namespace consilium::data {
namespace {

// The share that input position `i` has in output position `o`, by the definitions in image.h.
double share(int i, int from, int o, int to) {
  const double step = static_cast<double>(from) / to;
  if (to <= from)
    return std::max(0.0, std::min<double>(i + 1, (o + 1) * step) - std::max<double>(i, o * step)) / step;
  return std::max(0.0, 1 - std::abs(std::clamp((o + 0.5) * step - 0.5, 0.0, from - 1.0) - i));
}

TEST(Resize, MatchesItsDefinitionAtAnySize) {
  for (int seed = 0; seed < 40; ++seed) {
    const auto side = [&](int which) { return 1 + static_cast<int>(Key(seed).with(which).below(45)); };
    const Image image = noise(Key(seed), side(0), side(1)), result = resize(image, side(2), side(3));
    for (int o = 0; o < result.pixels.size(); ++o) {
      double expected = 0;
      for (int y = 0; y < image.height; ++y) {
        const double down = share(y, image.height, o / result.width, result.height);
        for (int x = 0; x < image.width && down > 0; ++x)
          expected += image.pixels[y * image.width + x] * down *
                      share(x, image.width, o % result.width, result.width);
      }
      ASSERT_NEAR(result.pixels[o], expected, 0.6) << seed;
    }
  }
}

TEST(GreyRange, IgnoresOutliersOfAnyValueOnEitherSide) {
  for (int seed = 0; seed < 200; ++seed) {
    const Key key(seed);
    std::vector<Level> levels(100 + key.below(300));
    for (size_t i = 0; i < levels.size(); ++i)
      levels[i] = {3.0 * i, static_cast<int64_t>(50 + key.with(i).below(50))};
    const std::pair whole(0.0, levels.back().value);
    ASSERT_EQ(grey_range(levels), whole);
    // From one pixel to padding that is larger than the image.
    const auto outlier = [&](const char* side) {
      return Level{whole.second * std::exp(5 * key.with(side).uniform()),
                   int64_t{1} << key.with(side).with(1).below(15)};
    };
    if (seed % 3 != 0) levels.push_back({whole.second + outlier("top").value, outlier("top").pixels});
    if (seed % 3 != 1) levels.insert(levels.begin(), {-outlier("bottom").value, outlier("bottom").pixels});
    ASSERT_EQ(grey_range(levels), whole) << seed;
  }
}

std::string big_endian(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

std::string chunk(const std::string& content) {
  return big_endian(content.size() - 4) + content +
         big_endian(libdeflate_crc32(0, content.data(), content.size()));
}

// Random bytes under a random filter for each row. `extra` goes before the pixels.
std::string random_png(Key key, int type, int channels, int depth, const std::string& extra) {
  const int height = 1 + key.with(1).below(200), width = 1 + key.with(2).below(90);
  Image rows = noise(key, height, 1 + width * channels * depth / 8);
  for (int y = 0; y < height; ++y) rows.pixels[y * rows.width] %= 5;
  std::string packed(2 * rows.pixels.size() + 100, '\0');
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
  packed.resize(libdeflate_zlib_compress(compressor, rows.pixels.data(), rows.pixels.size(), packed.data(),
                                         packed.size()));
  libdeflate_free_compressor(compressor);
  const std::string form = {static_cast<char>(depth), static_cast<char>(type), 0, 0, 0};
  return "\x89PNG\r\n\x1A\n" + chunk("IHDR" + big_endian(width) + big_endian(height) + form) + extra +
         chunk("IDAT" + packed.substr(0, 5)) + chunk("IDAT" + packed.substr(5)) + chunk("IEND");
}

TEST(Png, OurDecoderMatchesLibpngOnEveryFilterAndLayout) {
  // EXIF, even without an entry, sends a file to libpng.
  const std::string exif = chunk(std::string("eXIfMM\0*\0\0\0\10\0\0\0\0\0\0", 18));
  for (const auto& [type, channels] : {std::pair(0, 1), {2, 3}, {4, 2}, {6, 4}}) {
    for (int seed = 0; seed < 20; ++seed) {
      const int depth = seed % 2 == 0 ? 8 : 16;
      EXPECT_TRUE(decode(random_png(Key(seed), type, channels, depth, "")).image ==
                  decode(random_png(Key(seed), type, channels, depth, exif)).image)
          << type << " " << seed;
    }
  }
}

TEST(Png, WhatIsWrittenIsReadBack) {
  const Image image = noise(Key(1), 70, 33);
  EXPECT_EQ(decode(encode_png(image)).image, image);
  const std::vector<uint8_t> red_green_blue = {255, 0, 0, 0, 255, 0, 0, 0, 255};
  EXPECT_EQ(decode(encode_png(red_green_blue, 1, 3)).image.pixels, (std::vector<uint8_t>{76, 150, 29}));
}

}  // namespace
}  // namespace consilium::data
