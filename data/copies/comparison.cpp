#include "data/copies/comparison.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <opencv2/core.hpp>

#include "data/copies/plane.h"
#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

// Sums are taken over cells, and four cells make a region.
constexpr int cell_side = 16, cells_across = frame_side / cell_side, regions_across = cells_across / 2;
constexpr int edge = 2;

using Row = std::array<float, frame_side>;
template <int terms>
using Cells = std::array<std::array<cv::Vec<float, terms>, cells_across>, cells_across>;

// 1 where the detail is lighter, -1 where it is darker.
CONSILIUM_WITH_AVX2 Plane detail_of(const Fingerprint& print, bool inverted) {
  Plane plane(frame_side);
  for (int first = 0; first < frame_side * frame_side; first += 32) {
    float* values = plane.at(first % frame_side, first / frame_side);
    uint32_t lighter = print.lighter[first / 64] >> first % 64,
             darker = print.darker[first / 64] >> first % 64;
    if (inverted) std::swap(lighter, darker);
    for (uint32_t bit = 0; bit < 32; ++bit)
      values[bit] = static_cast<int>(lighter >> bit & 1) - static_cast<int>(darker >> bit & 1);
  }
  return plane;
}

CONSILIUM_WITH_AVX2 Plane smoothed(const Plane& plane) { return blurred(plane, {1}); }

// What `b` has along a row of the first frame. `covered` is 1 where the images overlap, and 0 elsewhere.
CONSILIUM_WITH_AVX2 Row laid_over(const Plane& b, const Alignment alignment, int y, Row& covered) {
  Row xs, ys;
  for (int x = 0; x < frame_side; ++x) {
    const Position to = alignment({x + 0.5F, y + 0.5F});
    const auto inside = [](int pixel) { return int{pixel >= edge} & int{pixel < frame_side - edge}; };
    covered[x] =
        static_cast<float>(inside(x) & inside(static_cast<int>(to[0])) & inside(static_cast<int>(to[1])));
    xs[x] = covered[x] * (to[0] - 0.5F), ys[x] = covered[x] * (to[1] - 0.5F);
  }
  return sample(b, xs, ys);
}

// Sums `terms_at(pointer into a, b's value)` over the overlap in each cell, on every `step`th row.
template <int terms>
Cells<terms> sum_cells(const Plane& a, const Plane& b, const Alignment& alignment, int step,
                       const auto& terms_at) {
  Cells<terms> cells{};
  for (int band = 0; band < cells_across; ++band) {
    std::array<Row, terms> columns{};
    for (int y = std::max(band * cell_side, edge); y < std::min((band + 1) * cell_side, frame_side - edge);
         y += step) {
      Row covered;
      const Row values = laid_over(b, alignment, y, covered);
      const float* in = a.at(0, y);
      for (int x = 0; x < frame_side; ++x) {
        const std::array<float, terms> found = terms_at(in + x, values[x]);
        for (int term = 0; term < terms; ++term) columns[term][x] += covered[x] * found[term];
      }
    }
    for (int term = 0; term < terms; ++term)
      for (int x = 0; x < frame_side; ++x) cells[band][x / cell_side][term] += columns[term][x];
  }
  return cells;
}

template <int terms>
cv::Vec<float, terms> region_of(const Cells<terms>& cells, int region) {
  const int x = region % regions_across * 2, y = region / regions_across * 2;
  return cells[y][x] + cells[y][x + 1] + cells[y + 1][x] + cells[y + 1][x + 1];
}

// Lucas and Kanade's equations for the shift that fits each cell best: xx, xy and yy of the matrix, then x
// and y of the right side.
CONSILIUM_WITH_AVX2 Cells<5> shift_equations(const Plane& a, const Plane& b, const Alignment& alignment) {
  return sum_cells<5>(a, b, alignment, 2, [row = ptrdiff_t{a.stride}](const float* in, float value) {
    const float dx = (in[1] - in[-1]) / 2, dy = (in[row] - in[-row]) / 2, error = *in - value;
    return std::array{dx * dx, dx * dy, dy * dy, dx * error, dy * error};
  });
}

// The sum of the products, and of their sizes.
CONSILIUM_WITH_AVX2 Cells<2> products(const Plane& a, const Plane& b, const Alignment& alignment) {
  return sum_cells<2>(a, b, alignment, 1, [](const float* in, float value) {
    return std::array{*in * value, std::abs(*in * value)};
  });
}

// Takes a Gauss-Newton step, and returns about how many pixels that was.
float improve(Alignment& alignment, const Cells<5>& equations) {
  // Noise in the detail shortens each step.
  constexpr float middle = frame_side / 2.0F, boost = 1.5F;
  cv::Matx66f normal;
  cv::Vec6f right;
  for (int cell = 0; cell < cells_across * cells_across; ++cell) {
    const int x = cell % cells_across, y = cell / cells_across;
    const auto& sums = equations[y][x];
    const std::array<float, 3> place = {(x + 0.5F) * cell_side / middle - 1,
                                        (y + 0.5F) * cell_side / middle - 1, 1};
    for (int i = 0; i < 6; ++i) {
      right[i] += sums[3 + i / 3] * place[i % 3];
      for (int j = 0; j < 6; ++j) normal(i, j) += sums[i / 3 + j / 3] * place[i % 3] * place[j % 3];
    }
  }
  const cv::Vec6f move = boost * normal.solve(right, cv::DECOMP_CHOLESKY);
  for (auto& row : alignment.rows) {
    const float by_x = row[0] * move[0] + row[1] * move[3], by_y = row[0] * move[1] + row[1] * move[4];
    row = {row[0] + by_x / middle, row[1] + by_y / middle,
           row[2] + row[0] * move[2] + row[1] * move[5] - by_x - by_y};
  }
  return cv::norm(move);
}

// About how many pixels the regions would move, each on its own.
float strain(const Cells<5>& equations) {
  float gain = 0, weight = 1;
  for (int region = 0; region < regions_across * regions_across; ++region) {
    const cv::Vec<float, 5> sums = region_of(equations, region);
    const cv::Vec2f right(sums[3], sums[4]);
    gain += right.dot(cv::Matx22f(sums[0] + 1, sums[1], sums[1], sums[2] + 1).solve(right, cv::DECOMP_LU));
    weight += (sums[0] + sums[2]) / 2;
  }
  return std::sqrt(gain / weight);
}

// The correlation that the regions with three quarters of the detail reach. What is blank or burnt out in
// either image says nothing, and with too much of that it is -1.
float agreement(const Cells<2>& cells) {
  constexpr int least_cells = 14, least_detail = cell_side * cell_side / 16;
  int telling = 0;
  float all = 0;
  for (const auto& band : cells)
    for (const cv::Vec2f& sums : band) telling += sums[1] >= least_detail ? 1 : 0, all += sums[1];
  if (telling < least_cells) return -1;
  std::vector<std::pair<float, float>> regions;
  for (int region = 0; region < regions_across * regions_across; ++region)
    if (const cv::Vec2f sums = region_of(cells, region); sums[1] > 0)
      regions.emplace_back(sums[0] / sums[1], sums[1]);
  std::ranges::sort(regions);
  float below = 0;
  for (const auto& [correlation, detail] : regions) {
    below += detail;
    if (below > all / 4) return correlation;
  }
  return -1;
}

// How often the detail changes sign within two pixels: about 0.35 for a radiograph, 0.1 for its thumbnail.
CONSILIUM_WITH_AVX2 double roughness(const Fingerprint& print) {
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

// Copies mostly exceed 0.8, and the closest of one patient's films reach 0.51. Blurred images agree more by
// chance, so they have to reach more.
float score_needed(const Fingerprint& a, const Fingerprint& b) {
  return std::clamp(0.54 + 2 * (0.3 - std::max(roughness(a), roughness(b))), 0.54, 0.9);
}

Likeness compare_detail(const Fingerprint& a, const Fingerprint& b, Alignment alignment) {
  constexpr int most_steps = 8;
  // In pixels.
  constexpr float settled = 0.2F, lost = 16, hopeless_strain = 0.42F;
  const Plane first = detail_of(a, false), second = detail_of(b, alignment.inverted);
  const Plane smooth_first = smoothed(first), smooth_second = smoothed(second);
  Cells<5> equations;
  for (int step = 0; step < most_steps; ++step) {
    equations = shift_equations(smooth_first, smooth_second, alignment);
    const float moved = improve(alignment, equations);
    if (!(moved < lost)) return {};
    if (moved < settled) break;
  }
  const float strained = strain(equations);
  if (strained > hopeless_strain) return {};
  // A thumbnail's few edges leave its regions free to drift, so strain counts for nothing if nearly all
  // agrees.
  constexpr float beyond_doubt = 0.95F;
  const float agreed = agreement(products(first, second, alignment));
  return {std::max(agreed - 1.25F * strained - score_needed(a, b), agreed - beyond_doubt), alignment};
}

}  // namespace

Likeness compare(const Fingerprint& a, const Fingerprint& b) {
  const auto alignment = align(a, b);
  if (!alignment) return {};
  // In the frame that shows things smaller, where both images have the detail.
  if (std::abs(alignment->determinant()) >= 1) return compare_detail(a, b, *alignment);
  Likeness likeness = compare_detail(b, a, alignment->reversed());
  likeness.alignment = likeness.alignment.reversed();
  return likeness;
}

}  // namespace consilium::data
