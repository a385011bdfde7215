#include "ensemble/finding_scores.h"

#include <array>

#include "base/parallel.h"

namespace consilium::ensemble {
namespace {

using statistics::Curve;
using statistics::Ranked;
using statistics::Resampler;
using Ranking = std::vector<Ranked>;

constexpr int curve_steps = 200;

// A fold's test rows, with each one's image in place of its patient.
Ranking ranked_images(const FindingScorer& scorer, size_t fold, const targets::Targets& truth, int finding) {
  Ranking ranking = statistics::rank(scorer.model.folds[fold].test, truth, finding);
  for (Ranked& row : ranking) {
    row.patient = scorer.predictions.folds[fold].test[row.patient];
    row.called = scorer.calibrations[fold].findings[finding].calls(row.score);
  }
  return ranking;
}

class CurveMaker {
 public:
  void add(const Ranking& ranking, const std::vector<double>& calibrated) {
    const Curve roc = statistics::roc_curve(ranking), steps = statistics::precision_recall_curve(ranking);
    rocs_.push_back(statistics::mean_curve({&roc, 1}, curve_steps));
    precision_recalls_.push_back(statistics::mean_curve({&steps, 1}, curve_steps));
    for (size_t i = 0, tenth = 0; i < ranking.size(); ++i) {
      // Equal scores stay together.
      if (i > 0 && ranking[i].score != ranking[i - 1].score) tenth = bins_.size() * i / ranking.size();
      Bin& bin = bins_[tenth];
      ++bin.rows;
      bin.positives += ranking[i].positive ? 1 : 0;
      bin.plain += ranking[i].score;
      bin.calibrated += calibrated[i];
    }
  }

  FindingCurves curves() const {
    FindingCurves made{statistics::mean_curve(rocs_, curve_steps),
                       statistics::mean_curve(precision_recalls_, curve_steps)};
    for (const Bin& bin : bins_) {
      if (bin.rows == 0) continue;
      made.reliability.push_back({bin.plain / bin.rows, bin.positives / bin.rows});
      made.calibrated_reliability.push_back({bin.calibrated / bin.rows, bin.positives / bin.rows});
    }
    return made;
  }

 private:
  struct Bin {
    double rows = 0, positives = 0, plain = 0, calibrated = 0;
  };
  std::vector<Curve> rocs_, precision_recalls_;
  std::array<Bin, 10> bins_{};
};

}  // namespace

FindingScorer::Scores FindingScorer::score(bool with_curves) const {
  const int width = counts.size();
  Scores scores;
  std::vector<CurveMaker> makers(with_curves ? width : 0);
  for (size_t fold = 0; fold < predictions.folds.size(); ++fold) {
    const targets::Targets truth = predictions.targets_of(predictions.folds[fold].test);
    std::vector<Ranking> rankings;
    std::vector<Resampler::Finding> findings;
    std::vector<statistics::Losses> losses(width);
    std::vector<double> support(width);
    for (int k = 0; k < width; ++k) {
      const statistics::FindingCalibration& calibration = calibrations[fold].findings[k];
      Ranking& ranking = rankings.emplace_back(ranked_images(*this, fold, truth, k));
      std::vector<double> calibrated;
      calibrated.reserve(ranking.size());
      for (Ranked& row : ranking) {
        row.patient = tested.patient[row.patient];
        losses[k].add(calibrated.emplace_back(calibration.calibrated(row.score)), row.positive);
        support[k] += row.positive ? 1 : 0;
      }
      if (counts[k].too_few) support[k] = statistics::undefined;
      findings.emplace_back(ranking, calibration.threshold.has_value(), !counts[k].too_few);
      if (with_curves) makers[k].add(ranking, calibrated);
    }
    scores.test.push_back(std::make_shared<Resampler>(std::move(findings), statistics::merge(rankings)));
    statistics::set_losses(
        losses, support,
        scores.calibrated.emplace_back(statistics::metric_count(width), statistics::undefined));
  }
  for (const CurveMaker& maker : makers) scores.curves.push_back(maker.curves());
  return scores;
}

std::vector<statistics::Subject> FindingScorer::score(std::span<const statistics::Subgroup> subgroups) const {
  if (subgroups.empty()) return {};
  std::vector<std::vector<int>> groups_of(predictions.images.size());
  for (int g = 0; g < subgroups.size(); ++g)
    for (const int image : subgroups[g].images) groups_of[image].push_back(g);
  std::vector<targets::Targets> truths;
  truths.reserve(predictions.folds.size());
  for (const statistics::Fold& fold : predictions.folds) truths.push_back(predictions.targets_of(fold.test));

  std::vector findings(subgroups.size(), std::vector<Resampler::Finding>(counts.size()));
  parallel_for(counts.size(), [&](size_t k) {
    std::vector<Ranking> folds, own(subgroups.size());
    bool has_threshold = true;
    for (size_t fold = 0; fold < truths.size(); ++fold) {
      folds.push_back(ranked_images(*this, fold, truths[fold], k));
      has_threshold = has_threshold && calibrations[fold].findings[k].threshold;
    }
    for (const Ranked& row : statistics::merge(folds))
      for (const int g : groups_of[row.patient])
        own[g].push_back({row.score, tested.patient[row.patient], row.positive, row.called});
    for (size_t g = 0; g < own.size(); ++g)
      findings[g][k] = {own[g], has_threshold,
                        !counts[k].too_few && !std::isnan(statistics::auroc_of(own[g]))};
  });
  std::vector<statistics::Subject> subjects(subgroups.size());
  parallel_for(subjects.size(), [&](size_t g) {
    subjects[g] = {std::make_shared<Resampler>(std::move(findings[g]), Ranking())};
  });
  return subjects;
}

}  // namespace consilium::ensemble
