#include "data/images/phantom.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/parallel.h"
#include "base/random.h"

namespace consilium::data {
namespace {

// Lengths are shares of the side, with x from the spine and y from the top.
struct Ellipse {
  float x, y, width, height;

  // 1 well inside and 0 well outside; the edge is `blur` radii wide.
  float at(float px, float py, float blur) const {
    const float dx = (px - x) / width, dy = (py - y) / height;
    return std::clamp((1 - dx * dx - dy * dy) / (2 * blur) + 0.5F, 0.0F, 1.0F);
  }
};

struct Anatomy {
  float shift_x, shift_y, tilt, ribs, rib_phase, rib_bend, exposure;
  Ellipse body, left_lung, right_lung, heart;
  std::vector<Ellipse> opacities;
  float opacity = 0;
};

Anatomy draw_anatomy(Key key, int label) {
  int draws = 0;
  const auto about = [&](float middle, float spread) {
    return middle + spread * static_cast<float>(2 * key.with(draws++).uniform() - 1);
  };
  const auto lung = [&](float side) {
    return Ellipse{side * about(0.2F, 0.01F), about(0.47F, 0.02F), about(0.15F, 0.015F), about(0.31F, 0.03F)};
  };
  Anatomy anatomy{about(0, 0.03F),
                  about(0, 0.03F),
                  about(0, 0.06F),
                  about(11, 1.5F),
                  about(0.5F, 0.5F),
                  about(0.9F, 0.3F),
                  about(1, 0.08F),
                  {0, 0.6F, about(0.45F, 0.03F), 0.62F},
                  lung(1),
                  lung(-1),
                  {about(0.05F, 0.015F), about(0.63F, 0.02F), about(0.12F, 0.02F), about(0.13F, 0.02F)}};
  if (label == 0) {
    anatomy.opacity = about(0.3F, 0.08F);
    for (const float side : {-1.0F, 1.0F})
      for (const float height : {0.38F, 0.52F, 0.66F})
        anatomy.opacities.push_back(
            {side * about(0.27F, 0.03F), about(height, 0.03F), about(0.055F, 0.015F), about(0.055F, 0.015F)});
  } else if (label == 2) {
    anatomy.opacity = about(0.46F, 0.1F);
    const float side = about(0, 1) < 0 ? -1 : 1;
    anatomy.opacities.push_back(
        {side * about(0.2F, 0.02F), about(0.42F, 0.1F), about(0.14F, 0.02F), about(0.13F, 0.03F)});
  }
  return anatomy;
}

float density(const Anatomy& anatomy, float across, float down) {
  const float x = across - 0.5F - anatomy.shift_x + anatomy.tilt * (down - 0.5F);
  const float y = down - anatomy.shift_y - anatomy.tilt * x;
  const float heart = anatomy.heart.at(x, y, 0.15F);
  const float air = (anatomy.left_lung.at(x, y, 0.12F) + anatomy.right_lung.at(x, y, 0.12F)) * (1 - heart);
  const float turn = anatomy.ribs * (y + 1 - anatomy.rib_bend * x * x) + anatomy.rib_phase;
  const float rib = std::clamp(4 * std::abs(turn - static_cast<int>(turn) - 0.5F) - 0.6F, 0.0F, 1.0F);
  const float spine = std::clamp(2 - std::abs(x) / 0.025F, 0.0F, 1.0F);
  float opacity = 0;
  for (const Ellipse& patch : anatomy.opacities) opacity = std::max(opacity, patch.at(x, y, 0.5F));
  const float tissue =
      0.58F + 0.12F * spine + 0.1F * heart + air * (0.07F * rib + anatomy.opacity * opacity - 0.42F);
  return 0.06F + anatomy.exposure * anatomy.body.at(x, y, 0.1F) * tissue;
}

// Mottle of one grain size, which stands in for the fine structure that sets real chests apart.
Image mottle(Key key, int grains, int side) {
  Image noise{grains, grains, std::vector<uint8_t>(static_cast<size_t>(grains) * grains)};
  for (size_t i = 0; i < noise.pixels.size(); ++i) noise.pixels[i] = key.with(i).bits() >> 56;
  return resize(noise, side, side);
}

}  // namespace

Image phantom(uint64_t seed, int label, int number, int side) {
  const Key key = Key(seed).with("phantom").with(label).with(number);
  const Anatomy anatomy = draw_anatomy(key.with("anatomy"), label);
  const Image coarse = mottle(key.with("coarse"), 20, side), fine = mottle(key.with("fine"), 56, side);
  Image image = mottle(key.with("grain"), side, side);
  for (int y = 0, i = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x, ++i) {
      const float texture = 0.06F * coarse.pixels[i] + 0.07F * fine.pixels[i] + 0.02F * image.pixels[i] - 19;
      const float grey = 255 * density(anatomy, (x + 0.5F) / side, (y + 0.5F) / side) + texture;
      image.pixels[i] = static_cast<uint8_t>(std::clamp(grey, 0.0F, 255.0F));
    }
  }
  return image;
}

void write_phantoms(const fs::path& folder, int per_class, int side, uint64_t seed) {
  for (const char* name : phantom_classes) fs::create_directories(folder / name);
  parallel_for(phantom_classes.size() * per_class, [&](size_t i) {
    const int label = i % phantom_classes.size(), number = i / phantom_classes.size();
    const char* name = phantom_classes[label];
    write_png(folder / name / std::format("{}-{:04}.png", name, number), phantom(seed, label, number, side));
  });
}

}  // namespace consilium::data
