#pragma once

#include <string_view>

#include "data/images/decode.h"

namespace consilium::data {

/// A single-frame DICOM file as it is meant to be shown, at its full size.
Decoded decode_dicom(std::string_view bytes);

}  // namespace consilium::data
