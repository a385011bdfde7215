#include "statistics/curves.h"

namespace consilium::statistics {
namespace {

// False and true positives at each distinct score.
Curve counts_of(std::span<const Ranked> ranking) {
  Curve counts;
  counts.reserve(ranking.size());
  Point count;
  for (size_t i = 0; i < ranking.size(); ++i) {
    ++(ranking[i].positive ? count.y : count.x);
    if (i + 1 == ranking.size() || ranking[i + 1].score != ranking[i].score) counts.push_back(count);
  }
  return counts;
}

}  // namespace

Curve roc_curve(std::span<const Ranked> ranking) {
  const Curve counts = counts_of(ranking);
  if (counts.empty() || counts.back().x == 0 || counts.back().y == 0) return {};
  Curve curve(1);
  for (const Point& count : counts) curve.push_back({count.x / counts.back().x, count.y / counts.back().y});
  return curve;
}

Curve precision_recall_curve(std::span<const Ranked> ranking) {
  const Curve counts = counts_of(ranking);
  if (counts.empty() || counts.back().y == 0) return {};
  Curve curve;
  double recall = 0;
  for (const Point& count : counts) {
    const double precision = count.y / (count.x + count.y);
    curve.push_back({recall, precision});
    recall = count.y / counts.back().y;
    curve.push_back({recall, precision});
  }
  return curve;
}

Curve mean_curve(std::span<const Curve> curves, int steps) {
  const auto count = std::ranges::count_if(curves, [](const Curve& curve) { return !curve.empty(); });
  Curve mean;
  for (int step = 0; step <= steps && count > 0; ++step) {
    Point& point = mean.emplace_back(Point{1.0 * step / steps, 0});
    for (const Curve& curve : curves) {
      if (curve.empty()) continue;
      const auto after = std::ranges::upper_bound(curve, point.x, {}, &Point::x), before = after - 1;
      const double height = after == curve.end() ? before->y
                                                 : std::lerp(before->y, after->y,
                                                             (point.x - before->x) / (after->x - before->x));
      point.y += height / count;
    }
  }
  return mean;
}

std::vector<ReliabilityBin> reliability(const ScoredRows& rows) {
  std::vector<ReliabilityBin> bins(calibration_bins);
  for (size_t row = 0; row < rows.labels.size(); ++row) {
    const int top = top_class(rows.probabilities, row, rows.classes);
    const double confidence = rows.probabilities[row * rows.classes + top];
    ReliabilityBin& bin = bins[calibration_bin(confidence)];
    ++bin.rows;
    bin.confidence += (confidence - bin.confidence) / bin.rows;
    bin.accuracy += ((top == rows.labels[row]) - bin.accuracy) / bin.rows;
  }
  std::erase_if(bins, [](const ReliabilityBin& bin) { return bin.rows == 0; });
  return bins;
}

}  // namespace consilium::statistics
