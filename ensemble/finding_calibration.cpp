#include "ensemble/finding_calibration.h"

#include <algorithm>
#include <array>

#include "ensemble/logistic.h"
#include "ensemble/shrinkage.h"
#include "statistics/metrics.h"
#include "statistics/ranking.h"

namespace consilium::ensemble {
namespace {

using Ranking = std::span<const statistics::Ranked>;

// Findings have no threshold in common, since their scores differ as their prevalences do. What they can
// share is how much more often they are called than they occur, as a ratio of odds.
constexpr std::array call_ratios = {1.0, 1.2, 0.85, 1.4, 0.7, 1.7, 0.6, 2.0, 0.5,
                                    2.4, 2.8, 3.4,  4.0, 4.8, 5.7, 6.7, 8.0};

struct Candidates {
  std::vector<std::optional<double>> thresholds;
  std::vector<double> merits;
};

// The nearest number of leading rows that parts no equal scores.
size_t whole_cut(Ranking ranking, size_t calls) {
  if (calls >= ranking.size()) return ranking.size();
  const auto ties =
      std::ranges::equal_range(ranking, ranking[calls].score, std::greater(), &statistics::Ranked::score);
  const size_t before = ties.begin() - ranking.begin(), after = ties.end() - ranking.begin();
  return calls - before <= after - calls ? before : after;
}

// Half way between two scores, so that rounding in a later prediction changes no decision.
double threshold_at(Ranking ranking, size_t cut) {
  if (cut == ranking.size()) return ranking.back().score / 2;
  const double below = ranking[cut].score, above = cut == 0 ? 1 : ranking[cut - 1].score;
  return std::max((below + above) / 2, std::nextafter(below, 2.0));
}

Candidates candidates_of(Ranking ranking) {
  // A finding that is never known was not learnt, so it is never called.
  if (ranking.empty())
    return {std::vector<std::optional<double>>(call_ratios.size()), std::vector(call_ratios.size(), 0.0)};
  std::vector<int> hits(ranking.size() + 1);
  for (size_t i = 0; i < ranking.size(); ++i) hits[i + 1] = hits[i] + (ranking[i].positive ? 1 : 0);
  const double rows = ranking.size(), positives = hits.back();
  Candidates candidates;
  for (const double ratio : call_ratios) {
    const double odds = ratio * (positives + 0.5) / (rows - positives + 0.5);
    const size_t cut = whole_cut(ranking, std::lround(rows * odds / (1 + odds)));
    candidates.thresholds.emplace_back(threshold_at(ranking, cut));
    candidates.merits.push_back(statistics::mcc_of(hits[cut], positives, cut, rows));
  }
  return candidates;
}

// Rows with nearly the same logit become one, so that the regression's cost does not grow with the rows.
LogisticRows merged_rows(Ranking ranking) {
  constexpr double width = 1.0 / 64;
  LogisticRows rows;
  for (auto first = ranking.begin(); first != ranking.end();) {
    const double lowest = std::min(first->score, 1 / (1 + std::exp(width - statistics::logit(first->score))));
    double sum = 0, count = 0, positives = 0;
    for (; first != ranking.end() && first->score >= lowest; ++first) {
      sum += first->score;
      ++count;
      positives += first->positive ? 1 : 0;
    }
    rows.features.push_back(statistics::logit(sum / count));
    rows.counts.push_back(count);
    rows.positives.push_back(positives);
  }
  return rows;
}

// Calibration must not turn a finding's ranking round.
Coefficients rising(const Coefficients& line, const LogisticRows& rows) {
  constexpr double least_slope = 0.01;
  if (line[0] >= least_slope) return line;
  return {least_slope, fit_logistic({&rows, 1}, {least_slope, line[1]}, {1e12, 1})[1]};
}

}  // namespace

std::vector<statistics::FindingCalibration> calibrate_findings(const statistics::Probabilities& probabilities,
                                                               const targets::Targets& truth) {
  std::vector<LogisticRows> rows;
  std::vector<std::vector<std::optional<double>>> thresholds;
  std::vector<std::vector<double>> merits;
  for (int k = 0; k < truth.width(); ++k) {
    const std::vector<statistics::Ranked> ranking = statistics::rank(probabilities, truth, k);
    rows.push_back(merged_rows(ranking));
    Candidates candidates = candidates_of(ranking);
    thresholds.push_back(std::move(candidates.thresholds));
    merits.push_back(std::move(candidates.merits));
  }
  const std::vector<size_t> chosen = best_candidates(merits, rarer_counts(truth));
  const std::vector<Coefficients> lines = fit_each_finding(rows, 1);
  std::vector<statistics::FindingCalibration> calibrations;
  for (size_t k = 0; k < lines.size(); ++k) {
    const Coefficients line = rising(lines[k], rows[k]);
    calibrations.push_back({1 / line[0], line[1], thresholds[k][chosen[k]]});
  }
  return calibrations;
}

}  // namespace consilium::ensemble
