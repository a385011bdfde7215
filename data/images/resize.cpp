#include <algorithm>
#include <memory>

#include "data/images/image.h"
#include "data/images/transpose.h"
#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

constexpr int weight_bits = 14;
constexpr int64_t whole = 1 << weight_bits;

// The input rows that make up one output row. Their weights sum to `whole`.
struct Taps {
  int first = 0;
  std::vector<uint16_t> weights;
};

void area_taps(int64_t row, int64_t from, int64_t to, Taps& taps) {
  // In units of 1 / to of an input row. Rounding the running sum keeps the total exact.
  const int64_t start = row * from;
  const auto covered = [&](int64_t edge) {
    return (std::clamp<int64_t>(edge * to - start, 0, from) * whole + from / 2) / from;
  };
  taps.first = start / to;
  taps.weights.clear();
  for (int64_t i = taps.first; i * to < start + from; ++i)
    taps.weights.push_back(covered(i + 1) - covered(i));
}

void linear_taps(int64_t row, int64_t from, int64_t to, Taps& taps) {
  const int64_t centre =
      std::clamp<int64_t>(((2 * row + 1) * from - to) * whole / (2 * to), 0, (from - 1) * whole);
  const int64_t past = centre % whole;
  taps.first = centre / whole;
  taps.weights.assign(1, whole - past);
  if (past > 0) taps.weights.push_back(past);
}

template <int shift, class In, class Out>
void resample_rows(const In* in, int from, int width, Out* out, int to) {
  Taps taps;
  std::vector<uint32_t> row_sums(width);
  uint32_t* __restrict sums = row_sums.data();
  for (int row = 0; row < to; ++row, out += width) {
    to <= from ? area_taps(row, from, to, taps) : linear_taps(row, from, to, taps);
    const In* source = in + static_cast<size_t>(taps.first) * width;
    std::fill_n(sums, width, 1U << (shift - 1));
    for (const uint16_t weight : taps.weights) {
      for (int x = 0; x < width; ++x) sums[x] += uint32_t{weight} * source[x];
      source += width;
    }
    for (int x = 0; x < width; ++x) out[x] = sums[x] >> shift;
  }
}

// Between the two passes a value keeps 8 bits after the point.
CONSILIUM_WITH_AVX2 void first_pass(const uint8_t* in, int from, int width, uint16_t* out, int to) {
  resample_rows<weight_bits - 8>(in, from, width, out, to);
}

CONSILIUM_WITH_AVX2 void second_pass(const uint16_t* in, int from, int width, uint8_t* out, int to) {
  resample_rows<weight_bits + 8>(in, from, width, out, to);
}

}  // namespace

// Only whole rows are ever mixed, which is vector code; the columns get their turn by transposing.
Image resize(const Image& image, int height, int width) {
  if (image.height == height && image.width == width) return image;
  const size_t between = static_cast<size_t>(height) * image.width,
               area = static_cast<size_t>(height) * width;
  const auto rows = std::make_unique_for_overwrite<uint16_t[]>(between);
  const auto columns = std::make_unique_for_overwrite<uint16_t[]>(between);
  const auto turned = std::make_unique_for_overwrite<uint8_t[]>(area);
  Image result{height, width, std::vector<uint8_t>(area)};
  first_pass(image.pixels.data(), image.height, image.width, rows.get(), height);
  transpose(rows.get(), height, image.width, columns.get());
  second_pass(columns.get(), image.width, height, turned.get(), width);
  transpose(turned.get(), width, height, result.pixels.data());
  return result;
}

std::pair<int, int> limited_size(int height, int width, int max_side) {
  const int64_t longest = std::max({height, width, max_side});
  const auto scaled = [&](int64_t side) {
    return std::max<int>(1, (side * max_side + longest / 2) / longest);
  };
  return {scaled(height), scaled(width)};
}

Image limit_side(Image image, int max_side) {
  if (std::max(image.height, image.width) <= max_side) return image;
  const auto [height, width] = limited_size(image.height, image.width, max_side);
  return resize(image, height, width);
}

}  // namespace consilium::data
