#pragma once

#include "data/images/image.h"

namespace consilium::data {

/// Whether 99 in 100 pixels are within two greys of one grey, so that at most a marker can be seen.
bool is_blank(const Image& image);

}  // namespace consilium::data
