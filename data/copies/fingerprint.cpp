#include "data/copies/fingerprint.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "data/copies/description.h"
#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

// Landmarks are sought at these sides. A crop at one side looks like the whole image at a larger one.
constexpr std::array levels = {84, 70, 58, 48};
constexpr int margin = 5;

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
  int column, row;  // The nearest pixel.
};

float vertex(const float* top, ptrdiff_t step) {
  return 0.5F * (top[step] - top[-step]) / (2 * top[0] - top[step] - top[-step]);
}

CONSILIUM_WITH_AVX2 std::vector<Peak> peaks_of(const Plane& smooth) {
  const Plane plane = cornerness(smooth);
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
      peaks.push_back({in[x], x + vertex(in + x, 1), y + vertex(in + x, row), x, y});
    }
  }
  return peaks;
}

CONSILIUM_WITH_AVX2 Plane local_contrast(Plane detail) {
  for (float& value : detail.values) value = std::abs(value);
  return blurred(std::move(detail), {1, 2, 4});
}

// Against the contrast around it, a peak keeps its rank under any window, and beside the edge of a turned
// image's fill. The middle of an image best survives turning, shifting and cropping, and holds no caption.
void weigh(std::vector<Peak>& peaks, const Plane& contrast) {
  constexpr float rounding = 0.3F, focus = 7;
  for (Peak& peak : peaks) {
    const float x = (peak.x + 0.5F) / contrast.side - 0.5F, y = (peak.y + 0.5F) / contrast.side - 0.5F;
    const float around = *contrast.at(peak.column, peak.row) + rounding;
    peak.strength *= std::exp(-focus * (x * x + y * y)) / (around * around);
  }
}

CONSILIUM_WITH_AVX2 std::pair<Plane, Plane> smooth_and_detail(const Image& level) {
  const Plane fine = blurred(Plane(level), {1});
  Plane smooth = blurred(fine, {1, 1, 1});
  Plane detail = difference(fine, blurred(smooth, {2}));
  return {std::move(smooth), std::move(detail)};
}

void find_landmarks(const Image& level, int version, std::span<Landmark> landmarks) {
  const auto [smooth, detail] = smooth_and_detail(level);
  std::vector<Peak> peaks = peaks_of(smooth);
  if (version > 1) weigh(peaks, local_contrast(detail));
  const size_t count = std::min(landmarks.size(), peaks.size());
  std::ranges::nth_element(peaks, peaks.begin() + count, std::greater(), &Peak::strength);
  for (size_t i = 0; i < count; ++i) landmarks[i] = describe(detail, peaks[i].x, peaks[i].y, version);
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

Fingerprint fingerprint(const Image& image, int version) {
  const Image frame = resize(image, frame_side, frame_side);
  Fingerprint print;
  sketch(frame, print);
  const size_t each = print.landmarks.size() / levels.size();
  for (size_t i = 0; i < levels.size(); ++i)
    find_landmarks(resize(frame, levels[i], levels[i]), version,
                   std::span(print.landmarks).subspan(i * each, each));
  return print;
}

}  // namespace consilium::data
