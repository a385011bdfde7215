#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace consilium::data {

/// The samples of a JPEG 2000 stream or file, one component after the other, as their lowest 16 bits. A
/// stream that is damaged or has another shape is an InputError.
std::vector<uint16_t> decode_jpeg2000(std::string_view bytes, int height, int width, int components);

}  // namespace consilium::data
