#pragma once

#include <cstdint>
#include <string_view>

namespace consilium::data {

enum class Format { unknown, png, jpeg, tiff, bmp, webp, gif, dicom };

/// How many leading bytes format_of() needs.
inline constexpr size_t signature_size = 132;
Format format_of(std::string_view bytes);

/// What a file says of its picture, before any of it is decoded.
struct Header {
  int64_t height = 0, width = 0;
  bool white_is_zero = false;
};

/// For any known format but DICOM. A header that is cut short, a TIFF stack and an animation are InputErrors.
Header read_header(Format format, std::string_view bytes);

/// An InputError unless the size is within `max_pixels`.
void check_size(int64_t height, int64_t width);

/// An unsigned number of `size` bytes. Reading past the end is an InputError.
uint64_t number_at(std::string_view bytes, uint64_t offset, int size, bool big_endian = true);

}  // namespace consilium::data
