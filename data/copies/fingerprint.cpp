#include "data/copies/fingerprint.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

// Landmarks are sought at these sides. A crop at one side looks like the whole image at a larger one.
constexpr std::array levels = {84, 70, 58, 48};
constexpr int patch_side = 16, frequencies = 8, margin = 5, doubtful_bits = 4;

// A square of numbers inside a border that repeats its edge. Filters run over it as one long row.
struct Plane {
  static constexpr int border = 8;
  int side, stride;
  std::vector<float> values;

  explicit Plane(int side)
      : side(side), stride(side + 2 * border), values(static_cast<size_t>(stride) * stride) {}
  explicit Plane(const Image& image) : Plane(image.width) {
    for (int y = -border; y < side + border; ++y) {
      const uint8_t* from = &image.pixels[std::clamp(y, 0, side - 1) * side];
      std::fill_n(at(-border, y), border, from[0]);
      std::copy_n(from, side, at(0, y));
      std::fill_n(at(side, y), border, from[side - 1]);
    }
  }
  float* at(int x, int y) { return &values[(y + border) * stride + x + border]; }
  const float* at(int x, int y) const { return &values[(y + border) * stride + x + border]; }
};

void blur_along(const std::vector<float>& from, std::vector<float>& to, size_t step) {
  const float* __restrict in = from.data();
  float* __restrict out = to.data();
  for (size_t i = step, end = from.size() - step; i < end; ++i)
    out[i] = 0.25F * (in[i - step] + in[i + step]) + 0.5F * in[i];
}

// Each reach adds a variance of half its square.
Plane blurred(Plane plane, std::initializer_list<int> reaches) {
  std::vector<float> between(plane.values.size());
  for (const int reach : reaches) {
    blur_along(plane.values, between, reach);
    blur_along(between, plane.values, reach * plane.stride);
  }
  return plane;
}

Plane difference(const Plane& fine, Plane coarse) {
  for (size_t i = 0; i < fine.values.size(); ++i) coarse.values[i] = fine.values[i] - coarse.values[i];
  return coarse;
}

// The determinant of the Hessian is large at blobs and crossings, and nil along a straight edge.
Plane cornerness(const Plane& smooth) {
  Plane result(smooth.side);
  const ptrdiff_t row = smooth.stride;
  const float* __restrict in = smooth.at(0, 0);
  float* __restrict out = result.at(0, 0);
  for (ptrdiff_t i = 0; i < row * smooth.side; ++i) {
    const float xx = in[i - 1] + in[i + 1] - 2 * in[i], yy = in[i - row] + in[i + row] - 2 * in[i];
    const float xy = 0.25F * (in[i - row - 1] + in[i + row + 1] - in[i - row + 1] - in[i + row - 1]);
    out[i] = std::abs(xx * yy - xy * xy);
  }
  return result;
}

struct Peak {
  float strength, x, y;
};

float vertex(const float* top, ptrdiff_t step) {
  return 0.5F * (top[step] - top[-step]) / (2 * top[0] - top[step] - top[-step]);
}

std::vector<Peak> strongest_peaks(const Plane& plane, size_t count) {
  const ptrdiff_t row = plane.stride;
  std::vector<Peak> peaks;
  std::array<uint8_t, frame_side> is_top{};
  for (int y = margin; y < plane.side - margin; ++y) {
    const float* __restrict in = plane.at(0, y);
    for (int x = 0; x < plane.side; ++x) {
      const auto highest = [&](ptrdiff_t i) { return std::max(std::max(in[i - 1], in[i + 1]), in[i]); };
      is_top[x] =
          in[x] > std::max(std::max(highest(x - row), highest(x + row)), std::max(in[x - 1], in[x + 1]));
    }
    const auto end = is_top.begin() + plane.side - margin;
    for (auto top = is_top.begin() + margin; (top = static_cast<uint8_t*>(std::memchr(top, 1, end - top)));
         ++top) {
      const int x = top - is_top.begin();
      peaks.push_back({in[x], x + vertex(in + x, 1), y + vertex(in + x, row)});
    }
  }
  count = std::min(count, peaks.size());
  std::ranges::partial_sort(peaks, peaks.begin() + count, std::greater(), &Peak::strength);
  peaks.resize(count);
  return peaks;
}

using Eight = float __attribute__((vector_size(frequencies * sizeof(float))));

struct Transform {
  // Cosines under a window that fades where a change of scale moves pixels most.
  std::array<Eight, patch_side> waves{};
  std::array<uint8_t, frequencies * frequencies> coarsest_first{};

  Transform() {
    for (int i = 0; i < patch_side; ++i) {
      const double angle = std::numbers::pi * (i + 0.5) / patch_side;
      for (int k = 0; k < frequencies; ++k) waves[i][k] = std::sqrt(std::sin(angle)) * std::cos(k * angle);
    }
    for (size_t i = 0; i < coarsest_first.size(); ++i) coarsest_first[i] = i;
    std::ranges::stable_sort(coarsest_first, {},
                             [](int i) { return std::hypot(i / frequencies, i % frequencies); });
  }
};

std::array<float, frequencies * frequencies> spectrum_around(const Plane& plane, const Peak& peak,
                                                             const Transform& transform) {
  const float left = peak.x - (patch_side - 1) / 2.0F, top = peak.y - (patch_side - 1) / 2.0F;
  const int x0 = std::floor(left), y0 = std::floor(top);
  const float dx = left - x0, dy = top - y0;
  std::array<Eight, frequencies> spectrum{};
  for (int strip = 0; strip < patch_side; strip += frequencies) {
    std::array<Eight, frequencies> down{};
    for (int y = 0; y < patch_side; ++y) {
      const float *upper = plane.at(x0 + strip, y0 + y), *lower = upper + plane.stride;
      Eight row{};
      for (int x = 0; x < frequencies; ++x)
        row[x] = (1 - dy) * ((1 - dx) * upper[x] + dx * upper[x + 1]) +
                 dy * ((1 - dx) * lower[x] + dx * lower[x + 1]);
      for (int v = 0; v < frequencies; ++v) down[v] += transform.waves[y][v] * row;
    }
    for (int x = 0; x < frequencies; ++x)
      for (int v = 0; v < frequencies; ++v) spectrum[v] += down[v][x] * transform.waves[strip + x];
  }
  return std::bit_cast<std::array<float, frequencies * frequencies>>(spectrum);
}

Landmark describe(const Plane& plane, const Peak& peak) {
  static const Transform transform;
  const auto spectrum = spectrum_around(plane, peak, transform);
  const auto in_frame = [&](float position) {
    return static_cast<uint16_t>((position + 0.5F) * (256.0F * frame_side) / plane.side);
  };
  Landmark landmark{0, 0, in_frame(peak.x), in_frame(peak.y)};
  for (int bit = 0; bit < 64; ++bit)
    landmark.bits |= uint64_t{spectrum[transform.coarsest_first[bit]] > 0} << bit;
  std::array<float, coarse_bits> sizes{};
  for (int bit = 0; bit < coarse_bits; ++bit) sizes[bit] = std::abs(spectrum[transform.coarsest_first[bit]]);
  for (int bit = 0; bit < coarse_bits; ++bit) {
    int as_small = 0;
    for (const float size : sizes) as_small += size <= sizes[bit];
    landmark.doubtful |= uint32_t{as_small <= doubtful_bits} << bit;
  }
  return landmark;
}

CONSILIUM_WITH_AVX2 void find_landmarks(const Image& level, std::span<Landmark> landmarks) {
  const Plane fine = blurred(Plane(level), {1});
  const Plane smooth = blurred(fine, {1, 1, 1});
  const Plane detail = difference(fine, blurred(smooth, {2}));
  const std::vector<Peak> peaks = strongest_peaks(cornerness(smooth), landmarks.size());
  for (size_t i = 0; i < peaks.size(); ++i) landmarks[i] = describe(detail, peaks[i]);
}

CONSILIUM_WITH_AVX2 void sketch(const Image& frame, Fingerprint& print) {
  // In grey levels. Less than this is rounding.
  constexpr float faint = 0.25F;
  const Plane fine = blurred(Plane(frame), {1});
  const Plane detail = difference(fine, blurred(fine, {1, 1}));
  for (size_t word = 0; word < print.lighter.size(); ++word) {
    const float* values = detail.at(word * 64 % frame_side, word * 64 / frame_side);
    uint64_t lighter = 0, darker = 0;
    for (uint64_t bit = 0; bit < 64; ++bit) {
      lighter |= uint64_t{values[bit] > faint} << bit;
      darker |= uint64_t{values[bit] < -faint} << bit;
    }
    print.lighter[word] = lighter;
    print.darker[word] = darker;
  }
}

}  // namespace

Fingerprint fingerprint(const Image& image) {
  const Image frame = resize(image, frame_side, frame_side);
  Fingerprint print;
  sketch(frame, print);
  const size_t each = print.landmarks.size() / levels.size();
  for (size_t i = 0; i < levels.size(); ++i)
    find_landmarks(resize(frame, levels[i], levels[i]), std::span(print.landmarks).subspan(i * each, each));
  return print;
}

}  // namespace consilium::data
