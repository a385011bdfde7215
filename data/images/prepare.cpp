#include "data/images/prepare.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "data/images/decode.h"

namespace consilium::data {
namespace {

cv::Mat view_of(Image& image) { return {image.height, image.width, CV_8U, image.pixels.data()}; }

Image black(int height, int width) {
  return {height, width, std::vector<uint8_t>(static_cast<size_t>(height) * width)};
}

int margin(int side, float share) {
  return std::min(static_cast<int>(std::lround(share * side)), (side - 1) / 2);
}

Image cropped(Image image, float share) {
  const int top = margin(image.height, share), left = margin(image.width, share);
  if (top == 0 && left == 0) return image;
  Image middle = black(image.height - 2 * top, image.width - 2 * left);
  view_of(image)(cv::Rect(left, top, middle.width, middle.height)).copyTo(view_of(middle));
  return middle;
}

/// Scaled to touch two opposite sides of the frame.
Image fitted(const Image& image, int height, int width) {
  const double scale =
      std::min(static_cast<double>(height) / image.height, static_cast<double>(width) / image.width);
  const auto scaled = [&](int side) { return std::max(1, static_cast<int>(std::lround(side * scale))); };
  return resize(image, scaled(image.height), scaled(image.width));
}

Image centred(Image image, int height, int width) {
  if (image.height == height && image.width == width) return image;
  Image frame = black(height, width);
  const cv::Rect place((width - image.width) / 2, (height - image.height) / 2, image.width, image.height);
  view_of(image).copyTo(view_of(frame)(place));
  return frame;
}

Image equalised(Image image) {
  Image result = black(image.height, image.width);
  cv::createCLAHE(/*clipLimit=*/2, /*tileGridSize=*/{8, 8})->apply(view_of(image), view_of(result));
  return result;
}

Image union_of(std::span<const Image> masks) {
  Image all = black(masks.front().height, masks.front().width);
  for (const Image& mask : masks)
    for (size_t i = 0; i < all.pixels.size(); ++i) all.pixels[i] |= mask.pixels[i] >= 128 ? 255 : 0;
  return all;
}

void black_out(Image& image, const Image& mask) {
  for (size_t i = 0; i < image.pixels.size(); ++i)
    image.pixels[i] = mask.pixels[i] == 0 ? 0 : image.pixels[i];
}

int mentions(std::string_view id, std::string_view word) {
  std::string lower(id);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  int count = 0;
  for (size_t at = lower.find(word); at != std::string::npos; at = lower.find(word, at + 1)) ++count;
  return count;
}

}  // namespace

Image prepare(Image image, std::span<const Image> lungs, const Preprocess& preprocess, int height,
              int width) {
  const auto sized = [&](Image whole) {
    whole = cropped(std::move(whole), preprocess.crop);
    return preprocess.pad ? fitted(whole, height, width) : resize(whole, height, width);
  };
  const Image mask = preprocess.lungs ? union_of(lungs) : Image{};
  if (preprocess.lungs) black_out(image, mask);
  image = sized(std::move(image));
  if (preprocess.equalise == "clahe") {
    image = equalised(std::move(image));
    // Equalising lifts black.
    if (preprocess.lungs) black_out(image, sized(mask));
  }
  return centred(std::move(image), height, width);
}

Framing framing(int image_height, int image_width, const Preprocess& preprocess, int height, int width) {
  const double top = 1.0 * margin(image_height, preprocess.crop) / image_height,
               left = 1.0 * margin(image_width, preprocess.crop) / image_width;
  const Window shown{top, left, 1 - 2 * top, 1 - 2 * left};
  if (!preprocess.pad) return {shown, shown};
  const double scale = std::min(height / (shown.height * image_height), width / (shown.width * image_width));
  const double tall = height / scale / image_height, wide = width / scale / image_width;
  return {shown, {(1 - tall) / 2, (1 - wide) / 2, tall, wide}};
}

bool marks_lungs(std::string_view mask_id, std::string_view image_id) {
  constexpr std::array other_parts{"heart", "clavicle", "infection", "lesion", "nodule", "pneumothorax"};
  return std::ranges::none_of(
      other_parts, [&](const char* part) { return mentions(mask_id, part) > mentions(image_id, part); });
}

// Many masks hold 0 and 1, which shrinking would round away.
Image read_mask(const fs::path& path, int height, int width) {
  constexpr int any_side = 1 << 16;
  Image image = read_and_decode(path, any_side).image;
  if (const int brightest = std::ranges::max(image.pixels); brightest != 0 && brightest != 255) {
    std::array<uint8_t, 256> stretched{};
    for (int grey = 0; grey <= brightest; ++grey) stretched[grey] = grey * 255 / brightest;
    for (uint8_t& pixel : image.pixels) pixel = stretched[pixel];
  }
  return resize(image, height, width);
}

}  // namespace consilium::data
