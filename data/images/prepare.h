#pragma once

#include <span>
#include <string_view>

#include "data/images/image.h"
#include "data/images/preprocess.h"

namespace consilium::data {

/// An image as a model takes it: masked, cropped, resized, equalised and padded, in this order. With
/// `preprocess.lungs`, `lungs` has at least one mask of the image's size, and a pixel stays if one of them is
/// at least 128 there. No other pixel has any effect.
Image prepare(Image image, std::span<const Image> lungs, const Preprocess& preprocess, int height, int width);

/// Where the frame that prepare() fills lies on an image of this size, in shares of the image's sides.
/// Padding reaches beyond what is `shown` of the image.
struct Window {
  double top = 0, left = 0, height = 1, width = 1;
};
struct Framing {
  Window shown, frame;
};
Framing framing(int image_height, int image_width, const Preprocess& preprocess, int height, int width);

/// Whether a mask's id names no other part than the lungs, such as the heart, beyond its image's id.
bool marks_lungs(std::string_view mask_id, std::string_view image_id);

/// A mask's file, stretched so that its brightest pixel is 255, and then to this size.
Image read_mask(const fs::path& path, int height, int width);

}  // namespace consilium::data
