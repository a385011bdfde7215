#pragma once

#include <opencv2/core.hpp>
#include <string_view>

#include "data/images/header.h"

namespace consilium::data {

/// Decodes the PNG files that radiographs come in, several times faster than libpng: 8 or 16 bits, no
/// palette, no interlacing and no EXIF. Returns them in grey, at their own depth. Any other file, and a
/// damaged one, gives an empty matrix.
cv::Mat decode_plain_png(const Header& header, std::string_view bytes);

}  // namespace consilium::data
