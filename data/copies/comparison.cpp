#include "data/copies/comparison.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

constexpr int most_differing_bits = 15, least_landmarks = 5, regions_across = 4;
constexpr float tolerance = 1.5F, most_stretch = 2;

// A position in both images, along x and along y.
struct Pair {
  int distance;
  std::array<float, 2> a, b;
};

// Takes one axis of image a to the same axis of image b.
struct Axis {
  float scale = 1, shift = 0;
  float operator()(float position) const { return scale * position + shift; }
};
using Alignment = std::array<Axis, 2>;

// Each landmark of `a` with the most similar of `b`, best first.
CONSILIUM_WITH_AVX2 std::vector<Pair> similar_landmarks(const Fingerprint& a, const Fingerprint& b) {
  std::vector<Pair> pairs;
  for (const Landmark& mark : a.landmarks) {
    int best = INT32_MAX;
    for (size_t i = 0; i < b.landmarks.size(); ++i)
      best = std::min<int>(best, std::popcount(mark.bits ^ b.landmarks[i].bits) << 8 | i);
    const Landmark& other = b.landmarks[best & 255];
    if (mark.bits != 0 && other.bits != 0 && best >> 8 <= most_differing_bits)
      pairs.push_back({best >> 8, {mark.x / 256.0F, mark.y / 256.0F}, {other.x / 256.0F, other.y / 256.0F}});
  }
  std::ranges::stable_sort(pairs, {}, &Pair::distance);
  return pairs;
}

// By least squares. Nothing if the pairs lie too close together, or call for too much stretch.
std::optional<Alignment> fit(std::span<const Pair> pairs) {
  Alignment alignment;
  for (int axis = 0; axis < 2; ++axis) {
    float mean_a = 0, mean_b = 0, variance = 0, covariance = 0;
    for (const Pair& pair : pairs) mean_a += pair.a[axis], mean_b += pair.b[axis];
    mean_a /= pairs.size(), mean_b /= pairs.size();
    for (const Pair& pair : pairs) {
      variance += (pair.a[axis] - mean_a) * (pair.a[axis] - mean_a);
      covariance += (pair.a[axis] - mean_a) * (pair.b[axis] - mean_b);
    }
    if (variance < 25 * pairs.size()) return {};
    const float scale = covariance / variance;
    if (scale > most_stretch || scale < 1 / most_stretch) return {};
    alignment[axis] = {scale, mean_b - scale * mean_a};
  }
  return alignment;
}

bool agrees(const Pair& pair, const Alignment& alignment) {
  return std::max(std::abs(alignment[0](pair.a[0]) - pair.b[0]),
                  std::abs(alignment[1](pair.a[1]) - pair.b[1])) <= tolerance;
}

std::optional<Alignment> align(const std::vector<Pair>& pairs) {
  constexpr size_t tried = 16;
  std::optional<Alignment> best;
  ptrdiff_t most = least_landmarks - 1;
  for (size_t i = 1; i < std::min(pairs.size(), tried); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const auto guess = fit(std::array{pairs[i], pairs[j]});
      const ptrdiff_t count =
          guess ? std::ranges::count_if(pairs, [&](const Pair& pair) { return agrees(pair, *guess); }) : 0;
      if (count > most) most = count, best = guess;
    }
  }
  for (int round = 0; round < 2 && best; ++round) {
    std::vector<Pair> agreeing = pairs;
    std::erase_if(agreeing, [&](const Pair& pair) { return !agrees(pair, *best); });
    best = agreeing.size() < least_landmarks ? std::nullopt : fit(agreeing);
  }
  return best;
}

// The pixels along one axis that both images have, as positions in a and in b.
std::vector<std::pair<int, int>> overlap(const Axis& axis) {
  constexpr int edge = 2;
  std::vector<std::pair<int, int>> pixels;
  for (int a = edge; a < frame_side - edge; ++a)
    if (const int b = std::floor(axis(a + 0.5F)); b >= edge && b < frame_side - edge)
      pixels.emplace_back(a, b);
  return pixels;
}

int detail_at(const Fingerprint& print, unsigned x, unsigned y) {
  const unsigned pixel = y * frame_side + x;
  return static_cast<int>(print.lighter[pixel / 64] >> pixel % 64 & 1) -
         static_cast<int>(print.darker[pixel / 64] >> pixel % 64 & 1);
}

// How often the detail changes sign within two pixels: about 0.35 for a radiograph, 0.1 for its thumbnail.
double roughness(const Fingerprint& print) {
  constexpr size_t two_rows = 2 * frame_side / 64;
  int changes = 0, marked = 1;
  for (size_t i = 0; i + two_rows < print.lighter.size(); ++i) {
    const uint64_t lighter = print.lighter[i], darker = print.darker[i];
    for (const auto& [next_lighter, next_darker] :
         {std::pair(lighter >> 2, darker >> 2),
          std::pair(print.lighter[i + two_rows], print.darker[i + two_rows])}) {
      changes += std::popcount((lighter & next_darker) | (darker & next_lighter));
      marked += std::popcount((lighter | darker) & (next_lighter | next_darker));
    }
  }
  return static_cast<double>(changes) / marked;
}

// Copies of radiographs mostly exceed 0.75, and two radiographs of one patient come close to 0.5. Blurred
// images agree more by chance, so they have to reach more.
CONSILIUM_WITH_AVX2 double correlation_needed(const Fingerprint& a, const Fingerprint& b) {
  return std::clamp(0.6 + 1.8 * (0.28 - std::max(roughness(a), roughness(b))), 0.6, 0.95);
}

bool details_agree(const Fingerprint& a, const Fingerprint& b, const Alignment& alignment) {
  const auto columns = overlap(alignment[0]), rows = overlap(alignment[1]);
  if (std::min(columns.size(), rows.size()) < frame_side * 0.45) return false;
  const auto stretch = [](const auto& pixels, size_t part) {
    const size_t size = pixels.size() / regions_across;
    return std::span(pixels).subspan(part * size, size);
  };
  constexpr int regions = regions_across * regions_across;
  const double least_correlation = correlation_needed(a, b);
  int judged = 0, failed = 0;
  for (int region = 0; region < regions && failed <= regions / 4; ++region) {
    int sum = 0, marked = 0, pixels = 0;
    for (const auto& [ya, yb] : stretch(rows, region / regions_across)) {
      for (const auto& [xa, xb] : stretch(columns, region % regions_across)) {
        const int product = detail_at(a, xa, ya) * detail_at(b, xb, yb);
        sum += product, marked += product * product, ++pixels;
      }
    }
    // A region that is blank or burnt out in either image says nothing.
    if (marked * 12 < pixels) continue;
    ++judged;
    failed += sum < least_correlation * marked ? 1 : 0;
  }
  return judged >= regions / 2 && failed <= judged / 4;
}

}  // namespace

bool is_copy(const Fingerprint& a, const Fingerprint& b) {
  const auto alignment = align(similar_landmarks(a, b));
  return alignment && details_agree(a, b, *alignment);
}

}  // namespace consilium::data
