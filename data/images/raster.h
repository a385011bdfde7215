#pragma once

#include "data/images/header.h"
#include "data/images/image.h"

namespace consilium::data {

/// A PNG, JPEG, TIFF or BMP file, upright and with no side above `max_side`. Samples of more than 8 bits are
/// stretched from their minimum to their maximum.
Image decode_raster(Format format, const Header& header, std::string_view bytes, int max_side);

}  // namespace consilium::data
