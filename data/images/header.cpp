#include "data/images/header.h"

#include <cstdlib>
#include <format>
#include <map>

#include "base/error.h"
#include "data/images/decode.h"

namespace consilium::data {
namespace {

using namespace std::literals;

Header png_header(std::string_view bytes) {
  return {static_cast<int64_t>(number_at(bytes, 20, 4)), static_cast<int64_t>(number_at(bytes, 16, 4))};
}

Header jpeg_header(std::string_view bytes) {
  for (uint64_t at = 2;;) {
    const uint64_t marker = number_at(bytes, at, 2);
    const bool starts_frame =
        marker >> 4 == 0xFFC && marker != 0xFFC4 && marker != 0xFFC8 && marker != 0xFFCC;
    if (starts_frame)
      return {static_cast<int64_t>(number_at(bytes, at + 5, 2)),
              static_cast<int64_t>(number_at(bytes, at + 7, 2))};
    // As libjpeg does, step over padding and over markers that have no length.
    const bool has_length = marker >= 0xFFC0 && marker != 0xFFFF && (marker < 0xFFD0 || marker > 0xFFD9);
    at += has_length ? 2 + number_at(bytes, at + 2, 2) : 1;
  }
}

Header bmp_header(std::string_view bytes) {
  const int size = number_at(bytes, 14, 4, false) == 12 ? 2 : 4;
  const auto side = [&](int offset) {
    return std::abs(int64_t{static_cast<int32_t>(number_at(bytes, offset, size, false))});
  };
  return {side(18 + size), side(18)};
}

struct TiffPage {
  std::map<uint64_t, int64_t> tags;
  uint64_t next = 0;
};

TiffPage tiff_page(std::string_view bytes, uint64_t offset, int word) {
  const auto number = [&](uint64_t at, int size) { return number_at(bytes, at, size, bytes[0] == 'M'); };
  const int count_size = word == 8 ? 8 : 2;
  TiffPage page;
  uint64_t at = offset + count_size;
  for (uint64_t left = number(offset, count_size); left > 0; --left, at += 4 + 2 * word) {
    const uint64_t type = number(at + 2, 2);
    page.tags.emplace(number(at, 2), number(at + 4 + word, type == 3 ? 2 : type == 16 ? word : 4));
  }
  page.next = number(at, word);
  return page;
}

Header tiff_header(std::string_view bytes) {
  constexpr int subfile_type = 254, width = 256, height = 257, photometric = 262;
  const bool big_endian = bytes[0] == 'M';
  const int word = number_at(bytes, 2, 2, big_endian) == 43 ? 8 : 4;
  TiffPage page = tiff_page(bytes, number_at(bytes, word, word, big_endian), word);
  const bool stack = page.next != 0 && (tiff_page(bytes, page.next, word).tags[subfile_type] & 1) == 0;
  if (stack) throw InputError("has several pages; export the radiograph as a single image");
  return {page.tags[height], page.tags[width],
          page.tags.contains(photometric) && page.tags[photometric] == 0};
}

InputError animated() { return InputError("is an animation; export the radiograph as a single image"); }

Header webp_header(std::string_view bytes) {
  constexpr int side_mask = 0x3FFF, animation_flag = 2;
  const auto number = [&](uint64_t at, int size) {
    return static_cast<int64_t>(number_at(bytes, at, size, false));
  };
  if (number(4, 4) + 8 > std::ssize(bytes)) throw InputError("is truncated or damaged");
  const std::string_view kind = bytes.substr(12, 4);
  if (kind == "VP8 ") return {number(28, 2) & side_mask, number(26, 2) & side_mask};
  if (kind == "VP8L") return {1 + (number(21, 4) >> 14 & side_mask), 1 + (number(21, 4) & side_mask)};
  if (kind != "VP8X") throw InputError("is truncated or damaged");
  if ((number(20, 1) & animation_flag) != 0) throw animated();
  return {1 + number(27, 3), 1 + number(24, 3)};
}

Header gif_header(std::string_view bytes) {
  const auto number = [&](uint64_t at, int size) {
    return static_cast<int64_t>(number_at(bytes, at, size, false));
  };
  const auto palette_size = [](int64_t flags) { return (flags & 0x80) != 0 ? 6 << (flags & 7) : 0; };
  const Header header{number(8, 2), number(6, 2)};
  check_size(header.height, header.width);
  int frames = 0;
  for (uint64_t at = 13 + palette_size(number(10, 1)); at != bytes.size() && number(at, 1) != ';'; ++at) {
    const bool is_frame = bytes[at] == ',';
    if (!is_frame && bytes[at] != '!') throw InputError("is truncated or damaged");
    if (is_frame && ++frames > 1) throw animated();
    at += is_frame ? 11 + palette_size(number(at + 9, 1)) : 2;
    while (const int64_t size = number(at, 1)) at += 1 + size;
  }
  return header;
}

// Old DICOM files lack the preamble and begin with an element of group 2 or 8.
bool is_dicom(std::string_view bytes) {
  if (bytes.size() < signature_size) return false;
  const bool bare = (bytes.starts_with("\2\0"sv) || bytes.starts_with("\10\0"sv)) && bytes[3] == 0;
  return bare || bytes.substr(128, 4) == "DICM";
}

}  // namespace

Format format_of(std::string_view bytes) {
  // First, since a DICOM preamble may hold a TIFF header.
  if (is_dicom(bytes)) return Format::dicom;
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return Format::png;
  if (bytes.starts_with("\xFF\xD8\xFF")) return Format::jpeg;
  for (const auto start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})
    if (bytes.starts_with(start)) return Format::tiff;
  if (bytes.starts_with("BM") && bytes.size() >= 26 && bytes.substr(15, 3) == "\0\0\0"sv) return Format::bmp;
  if (bytes.starts_with("RIFF") && bytes.size() >= 16 && bytes.substr(8, 4) == "WEBP") return Format::webp;
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return Format::gif;
  return Format::unknown;
}

Header read_header(Format format, std::string_view bytes) {
  switch (format) {
    case Format::png:
      return png_header(bytes);
    case Format::jpeg:
      return jpeg_header(bytes);
    case Format::tiff:
      return tiff_header(bytes);
    case Format::bmp:
      return bmp_header(bytes);
    case Format::webp:
      return webp_header(bytes);
    case Format::gif:
      return gif_header(bytes);
    default:
      throw InputError("is not a PNG, JPEG, TIFF, BMP, WebP, GIF or DICOM file");
  }
}

void check_size(int64_t height, int64_t width) {
  if (height <= 0 || width <= 0) throw InputError("is damaged: its header gives no size");
  if (height > max_pixels / width)
    throw InputError(std::format("has {} x {} pixels, and the limit is {} million", width, height,
                                 max_pixels / 1'000'000));
}

uint64_t number_at(std::string_view bytes, uint64_t offset, int size, bool big_endian) {
  if (offset > bytes.size() || bytes.size() - offset < size) throw InputError("is truncated or damaged");
  uint64_t number = 0;
  for (int i = 0; i < size; ++i)
    number = number << 8 | static_cast<uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  return number;
}

}  // namespace consilium::data
