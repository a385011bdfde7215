#include "data/copies/alignment.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

constexpr int most_differing_bits = 15, least_landmarks = 7;
constexpr float tolerance = 1.5F, most_stretch = 2;

// A landmark of one image and its likeliest counterpart, with what their poses say of the alignment.
struct Match {
  int distance;
  Position a, b;
  uint8_t angle;
  bool mirrored, inverted;
};

Match match_of(int distance, const Landmark& a, const Landmark& b) {
  const bool mirrored = a.mirrored != b.mirrored;
  return {distance,
          {a.x / 256.0F, a.y / 256.0F},
          {b.x / 256.0F, b.y / 256.0F},
          static_cast<uint8_t>(mirrored ? b.angle + a.angle : b.angle - a.angle),
          mirrored,
          a.inverted != b.inverted};
}

// Each landmark of `a` with the most similar of `b`.
CONSILIUM_WITH_AVX2 std::vector<Match> similar_landmarks(const Fingerprint& a, const Fingerprint& b) {
  std::vector<Match> matches;
  for (const Landmark& mark : a.landmarks) {
    int best = INT32_MAX;
    for (size_t i = 0; i < b.landmarks.size(); ++i)
      best = std::min<int>(best, std::popcount(mark.bits ^ b.landmarks[i].bits) << 8 | i);
    const Landmark& other = b.landmarks[best & 255];
    if (mark.bits != 0 && other.bits != 0 && best >> 8 <= most_differing_bits)
      matches.push_back(match_of(best >> 8, mark, other));
  }
  return matches;
}

// The matches that turn as `seed` does, and lie about where it would put them.
std::vector<Match> in_keeping_with(const Match& seed, const std::vector<Match>& matches) {
  constexpr int most_angle = 20;
  const auto turn = std::polar(1.0F, seed.angle * std::numbers::pi_v<float> / 128);
  std::vector<Match> kept;
  for (const Match& match : matches) {
    if (match.mirrored != seed.mirrored || match.inverted != seed.inverted ||
        std::abs(static_cast<int8_t>(match.angle - seed.angle)) > most_angle)
      continue;
    const std::complex a(match.a[0] - seed.a[0], match.a[1] - seed.a[1]);
    const std::complex b(match.b[0] - seed.b[0], match.b[1] - seed.b[1]);
    if (std::norm(b - turn * (seed.mirrored ? std::conj(a) : a)) <=
        9 + std::max(std::norm(a), std::norm(b)) / 3)
      kept.push_back(match);
  }
  return kept;
}

bool is_plausible(const Alignment& alignment, bool mirrored) {
  const auto& [x, y] = alignment.rows;
  const float turning = std::hypot(x[0] + y[1], x[1] - y[0]) / 2,
              mirroring = std::hypot(x[0] - y[1], x[1] + y[0]) / 2;
  // The greatest and the least stretch of any direction are the sum and the difference of these.
  return turning + mirroring <= most_stretch &&
         (mirrored ? mirroring - turning : turning - mirroring) >= 1 / most_stretch;
}

// By least squares. Nothing if the matches lie nearly on a line.
std::optional<Alignment> fit(std::span<const Match> matches) {
  const float count = matches.size();
  Position mean_a{}, mean_b{};
  for (const Match& match : matches)
    for (int axis = 0; axis < 2; ++axis)
      mean_a[axis] += match.a[axis] / count, mean_b[axis] += match.b[axis] / count;
  float xx = 0, xy = 0, yy = 0;
  std::array<Position, 2> covariance{};
  for (const Match& match : matches) {
    const float x = match.a[0] - mean_a[0], y = match.a[1] - mean_a[1];
    xx += x * x, xy += x * y, yy += y * y;
    for (int axis = 0; axis < 2; ++axis)
      covariance[axis][0] += x * match.b[axis], covariance[axis][1] += y * match.b[axis];
  }
  const float determinant = xx * yy - xy * xy;
  if (determinant <= 9 * count * (xx + yy)) return {};
  Alignment alignment{.inverted = matches[0].inverted};
  for (int axis = 0; axis < 2; ++axis) {
    const float by_x = (covariance[axis][0] * yy - covariance[axis][1] * xy) / determinant;
    const float by_y = (covariance[axis][1] * xx - covariance[axis][0] * xy) / determinant;
    alignment.rows[axis] = {by_x, by_y, mean_b[axis] - by_x * mean_a[0] - by_y * mean_a[1]};
  }
  if (!is_plausible(alignment, matches[0].mirrored)) return {};
  return alignment;
}

bool agrees(const Match& match, const Alignment& alignment) {
  const Position b = alignment(match.a);
  return std::max(std::abs(b[0] - match.b[0]), std::abs(b[1] - match.b[1])) <= tolerance;
}

// Of the alignments that any three of the best matches give, the one that most others agree with.
std::optional<Alignment> consensus(const std::vector<Match>& matches) {
  constexpr size_t tried = 12;
  if (matches.size() < least_landmarks) return {};
  std::optional<Alignment> best;
  size_t most = least_landmarks - 1;
  for (size_t i = 2; i < std::min(matches.size(), tried) && (!best || 4 * most < 3 * matches.size()); ++i) {
    for (size_t j = 1; j < i; ++j) {
      for (size_t k = 0; k < j; ++k) {
        const auto guess = fit(std::array{matches[i], matches[j], matches[k]});
        if (!guess) continue;
        const size_t count =
            std::ranges::count_if(matches, [&](const Match& match) { return agrees(match, *guess); });
        if (count > most) most = count, best = guess;
      }
    }
  }
  return best;
}

}  // namespace

Alignment Alignment::reversed() const {
  const auto& [x, y] = rows;
  const float d = determinant();
  return {{{{y[1] / d, -x[1] / d, (x[1] * y[2] - y[1] * x[2]) / d},
            {-y[0] / d, x[0] / d, (y[0] * x[2] - x[0] * y[2]) / d}}},
          inverted};
}

std::optional<Alignment> align(const Fingerprint& a, const Fingerprint& b) {
  constexpr size_t seeds = 12;
  std::vector<Match> all = similar_landmarks(a, b);
  std::ranges::stable_sort(all, {}, &Match::distance);
  std::vector<Match> matches;
  for (size_t i = 0; i < std::min(all.size(), seeds); ++i)
    if (auto kept = in_keeping_with(all[i], all); kept.size() > matches.size()) matches = std::move(kept);
  std::optional<Alignment> best = consensus(matches);
  for (int round = 0; round < 2 && best; ++round) {
    std::vector<Match> agreeing = matches;
    std::erase_if(agreeing, [&](const Match& match) { return !agrees(match, *best); });
    if (const auto better = fit(agreeing)) best = better;
  }
  return best;
}

}  // namespace consilium::data
