#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "data/images/image.h"

namespace consilium::data {

inline constexpr int default_max_side = 512;
/// An image whose header claims more is refused before it is decoded.
inline constexpr int64_t max_pixels = 100'000'000;

struct Decoded {
  Image image;
  bool window_missed = false;  ///< Its DICOM window would have left it blank, and was not used.
};

/// Reads PNG, JPEG, TIFF, BMP, WebP, GIF or DICOM, told by content: upright, grey, 8 bits, and no side above
/// `max_side`. Anything else is an InputError that gives the cause. Safe from several threads.
Decoded decode(std::string_view bytes, int max_side = default_max_side);

/// decode() of a file's content. An InputError gives the cause without the file's name.
Decoded read_and_decode(const fs::path& path, int max_side);

/// The image as `ingest` stores it, so `resize(decode_file(path, store.max_side()), height, width)` has the
/// bytes that write_pixels() gives. An InputError names the file.
Image decode_file(const fs::path& path, int max_side = default_max_side);

}  // namespace consilium::data
