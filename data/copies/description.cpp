#include "data/copies/description.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

constexpr int patch_side = 16, frequencies = 8;

using Eight = float __attribute__((vector_size(frequencies * sizeof(float))));
using Patch = std::array<float, patch_side * patch_side>;
// Row by row, with the frequency along x growing within a row.
using Spectrum = std::array<float, frequencies * frequencies>;

// How one version turns a patch into bits.
struct Scheme {
  bool posed;
  int doubtful_bits = posed ? 5 : 4;
  float spacing = posed ? 0.9F : 1;
  // They fade where a change of scale moves pixels most.
  std::array<Eight, patch_side> waves{};
  // The same at every angle, around the pixel (8, 8).
  Patch round_window{};
  std::array<uint8_t, frequencies * frequencies> firmest_first{};

  explicit Scheme(int version) : posed(version > 1) {
    for (int i = 0; i < patch_side; ++i) {
      const double angle = std::numbers::pi * (i + 0.5) / patch_side;
      // Under a window, cosines leak a straight rib into every term. Legendre's polynomials do not.
      for (int k = 0; k < frequencies; ++k)
        waves[i][k] = posed ? std::sin(angle) * std::sqrt(2 * k + 1) * std::legendre(k, std::cos(angle))
                            : std::sqrt(std::sin(angle)) * std::cos(k * angle);
      for (int j = 0; j < patch_side; ++j)
        round_window[i * patch_side + j] = std::max(0.0, 1 - ((i - 8) * (i - 8) + (j - 8) * (j - 8)) / 49.0);
    }
    std::iota(firmest_first.begin(), firmest_first.end(), 0);
    // A posed patch changes most along x.
    std::ranges::stable_sort(firmest_first, {}, [&](int i) {
      const int u = i % frequencies, v = i / frequencies;
      return std::hypot(posed ? 0.7 * (u - 1.5) : u, v);
    });
  }
};

// The direction in which the detail around a pixel changes most, such as across a rib.
float main_direction(const Plane& plane, int column, int line, const Scheme& scheme) {
  const ptrdiff_t row = plane.stride;
  std::array<float, patch_side> cosines{}, sines{};
  const float* in = plane.at(column - 8, line - 8);
  for (int y = 0; y < patch_side; ++y, in += row) {
    for (int x = 0; x < patch_side; ++x) {
      const float dx = in[x + 1] - in[x - 1], dy = in[x + row] - in[x - row];
      cosines[x] += scheme.round_window[y * patch_side + x] * (dx * dx - dy * dy);
      sines[x] += scheme.round_window[y * patch_side + x] * 2 * dx * dy;
    }
  }
  return std::atan2(std::reduce(sines.begin(), sines.end()), std::reduce(cosines.begin(), cosines.end())) / 2;
}

Patch patch_around(const Plane& plane, float x, float y, float angle, float spacing) {
  constexpr float middle = (patch_side - 1) / 2.0F;
  const float cosine = spacing * std::cos(angle), sine = spacing * std::sin(angle);
  Patch xs, ys;
  for (int i = 0; i < patch_side * patch_side; ++i) {
    const int column = i % patch_side, row = i / patch_side;
    xs[i] = x + cosine * (column - middle) - sine * (row - middle);
    ys[i] = y + sine * (column - middle) + cosine * (row - middle);
  }
  return sample(plane, xs, ys);
}

Spectrum spectrum_of(const Patch& patch, const Scheme& scheme) {
  std::array<Eight, frequencies> spectrum{};
  for (int strip = 0; strip < patch_side; strip += frequencies) {
    std::array<Eight, frequencies> down{};
    for (int y = 0; y < patch_side; ++y) {
      Eight row;
      std::memcpy(&row, &patch[y * patch_side + strip], sizeof row);
      for (int v = 0; v < frequencies; ++v) down[v] += scheme.waves[y][v] * row;
    }
    for (int x = 0; x < frequencies; ++x)
      for (int v = 0; v < frequencies; ++v) spectrum[v] += down[v][x] * scheme.waves[strip + x];
  }
  return std::bit_cast<Spectrum>(spectrum);
}

// Mirroring a patch negates its odd terms along that axis, and inverting it negates all. The standard one of
// these eight variants is light in the middle, and falls there along both axes.
void standardise(Spectrum& spectrum, float angle, Landmark& landmark) {
  std::array<std::array<float, 2>, 2> in_middle{};
  for (int v = 0; v < frequencies / 2; ++v)
    for (int u = 0; u < frequencies; ++u)
      in_middle[v % 2][u % 2] += ((u / 2 + v / 2) % 2 == 0 ? 1.0F : -1.0F) * spectrum[v * frequencies + u];
  const bool inverted = in_middle[0][0] < 0;
  const bool flip_x = (in_middle[0][1] < 0) != inverted, flip_y = (in_middle[1][0] < 0) != inverted;
  for (int i = 0; i < frequencies * frequencies; ++i)
    spectrum[i] *=
        static_cast<float>(1 - 2 * (int{inverted} ^ (int{flip_x} & i) ^ (int{flip_y} & i / frequencies)));
  landmark.angle = static_cast<uint8_t>(std::lrint(angle * 128 / std::numbers::pi) + (flip_x ? 128 : 0));
  landmark.mirrored = flip_x != flip_y;
  landmark.inverted = inverted;
}

CONSILIUM_WITH_AVX2 Landmark describe_by(const Scheme& scheme, const Plane& plane, float x, float y) {
  const auto in_frame = [&](float position) {
    return static_cast<uint16_t>((position + 0.5F) * (256.0F * frame_side) / plane.side);
  };
  Landmark landmark{.x = in_frame(x), .y = in_frame(y)};
  const float angle = scheme.posed ? main_direction(plane, std::lrint(x), std::lrint(y), scheme) : 0;
  Spectrum spectrum = spectrum_of(patch_around(plane, x, y, angle, scheme.spacing), scheme);
  if (scheme.posed) standardise(spectrum, angle, landmark);
  uint64_t bits = 0;
  for (int bit = 0; bit < 64; ++bit) bits |= uint64_t{spectrum[scheme.firmest_first[bit]] > 0} << bit;
  // Padded to whole vectors.
  std::array<float, 24> sizes{};
  std::array<int, 24> as_small{};
  for (int bit = 0; bit < coarse_bits; ++bit) sizes[bit] = std::abs(spectrum[scheme.firmest_first[bit]]);
  for (int other = 0; other < coarse_bits; ++other)
    for (size_t bit = 0; bit < sizes.size(); ++bit) as_small[bit] += sizes[other] <= sizes[bit];
  uint32_t doubtful = 0;
  for (int bit = 0; bit < coarse_bits; ++bit)
    doubtful |= uint32_t{as_small[bit] <= scheme.doubtful_bits} << bit;
  landmark.bits = bits;
  landmark.doubtful = doubtful;
  return landmark;
}

}  // namespace

Landmark describe(const Plane& detail, float x, float y, int version) {
  static const Scheme upright(1), posed(2);
  return describe_by(version > 1 ? posed : upright, detail, x, y);
}

}  // namespace consilium::data
