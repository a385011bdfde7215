#include "data/images/plain_png.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <opencv2/imgproc.hpp>

#include "data/images/transpose.h"
#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

constexpr int lanes = 64;
// Zeros before a row: what the filters see to the left of the widest pixel, and above that.
constexpr int lead = 9;
enum Filter : uint8_t { none, sub, up, average, paeth };

// The joined IDAT chunks; empty if the file needs the general decoder.
std::string compressed_rows(std::string_view bytes) {
  std::string joined;
  joined.reserve(bytes.size());
  for (uint64_t at = 8; bytes.size() - at >= 12;) {
    const uint64_t size = number_at(bytes, at, 4);
    if (size > bytes.size() - at - 12) break;
    const std::string_view chunk = bytes.substr(at + 4, size + 4);
    if (libdeflate_crc32(0, chunk.data(), chunk.size()) != number_at(bytes, at + 8 + size, 4)) break;
    if (chunk.starts_with("eXIf") || (at == 8) != chunk.starts_with("IHDR")) break;
    if (chunk.starts_with("IEND")) return joined;
    if (chunk.starts_with("IDAT")) joined += chunk.substr(4);
    at += size + 12;
  }
  return "";
}

bool inflate(std::string_view from, cv::Mat1b& to) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), from.data(), from.size(), to.data, to.total(),
                                                nullptr) == LIBDEFLATE_SUCCESS;
}

// Paeth's choice among left, above and corner, worked out within 8 bits.
uint8_t nearest(uint8_t left, uint8_t above, uint8_t corner) {
  const uint8_t low = std::min(left, above), high = std::max(left, above);
  const uint8_t rise = std::max(high, corner) - corner, fall = corner - std::min(low, corner);
  const uint8_t low_or_corner = rise <= static_cast<uint8_t>(fall / 2) ? low : corner;
  return fall <= static_cast<uint8_t>(rise / 2) ? high : low_or_corner;
}

// A byte depends on those to its left and above it. With each row one byte behind the row above, all rows
// take their next step at once. `steps` holds one byte of every row for each step.
CONSILIUM_WITH_AVX2 void unfilter_steps(uint8_t* steps, int count, int pixel_size,
                                        std::array<uint8_t, lanes> filters) {
  for (int step = lead + 1; step < count; ++step) {
    uint8_t* now = steps + step * lanes;
    const uint8_t *lefts = now - pixel_size * lanes, *aboves = now - lanes - 1, *corners = lefts - lanes - 1;
    std::array<uint8_t, lanes> sums{};
    for (int lane = 0; lane < lanes; ++lane) {
      const uint8_t left = lefts[lane], above = aboves[lane], mean = (left + above) / 2;
      const auto only = [&](Filter filter, uint8_t value) -> uint8_t {
        return -(filters[lane] == filter) & value;
      };
      sums[lane] = now[lane] + (only(sub, left) | only(up, above) | only(average, mean) |
                                only(paeth, nearest(left, above, corners[lane])));
    }
    std::memcpy(now, sums.data(), lanes);
  }
}

// Each row starts with its filter. Works on bands whose first lane is the finished row above them.
bool unfilter(cv::Mat1b& rows, int pixel_size) {
  const int size = rows.cols - 1;
  cv::Mat1b band(lanes, lead + lanes + size, uint8_t{0}), steps(band.cols, lanes);
  for (int first = -1; first < rows.rows - 1; first += lanes - 1) {
    const int count = std::min(lanes, rows.rows - first);
    std::array<uint8_t, lanes> filters{};
    for (int lane = first < 0 ? 1 : 0; lane < count; ++lane) {
      std::memcpy(&band(lane, lead + 1 + lane), &rows(first + lane, 1), size);
      if (lane > 0) filters[lane] = rows(first + lane, 0);
    }
    if (std::ranges::max(filters) > paeth) return false;
    if (std::ranges::max(filters) == none) continue;
    transpose(band.data, lanes, band.cols, steps.data);
    unfilter_steps(steps.data, steps.rows, pixel_size, filters);
    transpose(steps.data, steps.rows, lanes, band.data);
    for (int lane = 1; lane < count; ++lane)
      std::memcpy(&rows(first + lane, 1), &band(lane, lead + 1 + lane), size);
  }
  return true;
}

cv::Mat grey_of(const cv::Mat1b& rows, int channels, int depth) {
  cv::Mat samples = rows.colRange(1, rows.cols), grey;
  if (depth == 16) {
    cv::Mat1w wide(samples.rows, samples.cols / 2);
    for (int y = 0; y < wide.rows; ++y) {
      const uint8_t* from = samples.ptr(y);
      std::generate_n(wide[y], wide.cols, [&] { return from += 2, from[-2] << 8 | from[-1]; });
    }
    samples = wide;
  }
  samples = samples.reshape(channels);
  if (channels == 1) return samples;
  channels == 2 ? cv::extractChannel(samples, grey, 0) : cv::cvtColor(samples, grey, cv::COLOR_RGB2GRAY);
  return grey;
}

}  // namespace

cv::Mat decode_plain_png(const Header& header, std::string_view bytes) {
  constexpr std::array channels_by_type = {1, 0, 3, 0, 2, 0, 4};
  const uint64_t depth = number_at(bytes, 24, 1), type = number_at(bytes, 25, 1),
                 methods = number_at(bytes, 26, 3);
  const int channels = type < channels_by_type.size() ? channels_by_type[type] : 0;
  if (channels == 0 || (depth != 8 && depth != 16) || methods != 0 || header.width > 1 << 16) return {};
  const int pixel_size = channels * depth / 8;
  cv::Mat1b rows(header.height, 1 + header.width * pixel_size);
  if (!inflate(compressed_rows(bytes), rows) || !unfilter(rows, pixel_size)) return {};
  return grey_of(rows, channels, depth);
}

}  // namespace consilium::data
