#pragma once

#include "data/images/header.h"
#include "data/images/image.h"

namespace consilium::data {

/// A file of any known format but DICOM, upright and with no side above `max_side`. Samples of more than 8
/// bits are stretched over their grey_range().
Image decode_raster(Format format, const Header& header, std::string_view bytes, int max_side);

}  // namespace consilium::data
