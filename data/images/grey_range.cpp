#include "data/images/grey_range.h"

#include <algorithm>
#include <vector>

namespace consilium::data {
namespace {

using Levels = std::span<const Level>;

// With fewer values an image is a drawing or a mask, in which each of them counts.
constexpr size_t least_levels = 16;
// The share of the pixels that markers and hot pixels may have, and that padding must leave.
constexpr double few = 0.05;

double pixels_in(Levels levels) {
  int64_t sum = 0;
  for (const Level& level : levels) sum += level.pixels;
  return static_cast<double>(sum);
}

size_t count_up_to(Levels levels, double value) {
  return std::ranges::upper_bound(levels, value, {}, &Level::value) - levels.begin();
}

double quantile(Levels levels, double share) {
  double left = share * pixels_in(levels);
  for (const Level& level : levels) {
    left -= static_cast<double>(level.pixels);
    if (left <= 0) return level.value;
  }
  return levels.back().value;
}

// The levels below a wide gap, if above it lie few pixels, or padding of nearly one value.
Levels below_gap(Levels levels) {
  const double all = pixels_in(levels);
  double above = 0;
  for (size_t kept = levels.size() - 1; kept >= least_levels; --kept) {
    above += static_cast<double>(levels[kept].pixels);
    const double range = levels[kept - 1].value - levels.front().value;
    if (levels[kept].value - levels[kept - 1].value < range / 3) continue;
    const bool is_padding =
        levels.back().value - levels[kept].value <= range / 16 && all - above > 2 * few * all;
    if (above <= few * all || is_padding) return levels.first(kept);
  }
  return levels;
}

// A marker's soft edge or scattered hot pixels leave no gap, but an even, thin tail. The tail of dense
// anatomy or metal is shorter, or fades.
Levels below_tail(Levels levels) {
  if (levels.size() < least_levels + 2) return levels;
  // Either end may be padding.
  const Levels inner = levels.subspan(1, levels.size() - 2);
  const double high = quantile(inner, 1 - few), span = high - quantile(inner, few);
  const double fence = high + 2 * span, top = levels.back().value;
  if (top <= fence || count_up_to(levels, high) < least_levels || span == 0) return levels;
  const double tail = pixels_in(levels.subspan(count_up_to(levels, high + span)));
  const double far_half = pixels_in(levels.subspan(count_up_to(levels, (high + span + top) / 2)));
  if (far_half < tail / 4) return levels;
  // The image ends where its pixels become as sparse as the tail's.
  const double step = span / 8;
  const double sparse =
      3 * step * pixels_in(inner.subspan(count_up_to(inner, high + span))) / (top - high - span);
  size_t kept = count_up_to(levels, high);
  for (int steps = 1; steps <= 16; ++steps) {
    const size_t next = count_up_to(levels, high + steps * step);
    if (pixels_in(levels.subspan(kept, next - kept)) <= sparse) break;
    kept = next;
  }
  return levels.first(kept);
}

}  // namespace

std::pair<double, double> grey_range(Levels all) {
  constexpr int most_rounds = 8;
  std::vector<Level> levels(all.begin(), all.end());
  for (const auto below : {below_gap, below_tail}) {
    size_t before = 0;
    for (int round = 0; round < most_rounds && levels.size() != before; ++round) {
      before = levels.size();
      // Negated, the lower end is the upper one.
      for (int end = 0; end < 2; ++end) {
        levels.resize(below(levels).size());
        std::ranges::reverse(levels);
        for (Level& level : levels) level.value = -level.value;
      }
    }
  }
  return {levels.front().value, levels.back().value};
}

}  // namespace consilium::data
