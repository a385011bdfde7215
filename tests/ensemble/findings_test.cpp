#include <gmock/gmock.h>

#include <map>

#include "ensemble/analysis.h"
#include "statistics/labels.h"
#include "tests/ensemble/simulated.h"

namespace consilium::ensemble {
namespace {

using statistics::Average;
using statistics::Binary;

constexpr std::array prevalences = {0.4, 0.15, 0.04};

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

// Two equally good models, and 400 patients in three folds. A patient has 1 to 5 images, the same findings in
// all of them, and most of their noise. A score is `signal` for a positive, plus unit noise.
statistics::Predictions patients_with_findings(Key key, double signal) {
  statistics::Predictions predictions{{"a", "b", "c"}};
  predictions.folds.resize(3);
  predictions.models = {{"first", statistics::Role::member, std::vector<statistics::Scores>(3)},
                        {"second", statistics::Role::clinical, std::vector<statistics::Scores>(3)}};
  std::vector<float> values;
  std::vector<uint8_t> mask;
  for (int patient = 0; patient < 400; ++patient) {
    for (int visit = key.with(patient).below(5); visit >= 0; --visit) {
      predictions.folds[patient % 3].test.push_back(predictions.images.size());
      predictions.images.push_back({std::to_string(predictions.images.size()), std::to_string(patient)});
      for (int k = 0; k < 3; ++k) {
        const Key own = key.with(patient).with(k);
        values.push_back(own.with("label").uniform() < prevalences[k] ? 1 : 0);
        mask.push_back(own.with("mask").with(visit).uniform() > 0.1);
        for (int m = 0; m < 2; ++m) {
          const double noise = std::sqrt(0.6) * normal(own.with("patient")) +
                               std::sqrt(0.4) * normal(own.with("image").with(m).with(visit));
          predictions.models[m].folds[patient % 3].test.push_back(
              normal_cdf((signal * values.back() + noise) / 2));
        }
      }
    }
  }
  predictions.targets = targets::Targets::of_findings(3, values, mask);
  return predictions;
}

Analysis analysed(const statistics::Predictions& predictions, const Options& options) {
  FittedModel model{.calibrations = std::vector(3, statistics::Calibration{.findings = {{}, {}, {}}})};
  Fitted fitted{predictions.classes, 3, options};
  for (const statistics::Model& one : predictions.models) {
    model.name = one.name;
    fitted.models.push_back(model);
  }
  return analyse(predictions, fitted);
}

// The area under the precision-recall curve of all possible patients.
double true_aupr(double signal, double prevalence) {
  double area = 0;
  for (int step = -6000; step < 6000; ++step) {
    const double cut = step / 1000.0, hits = prevalence * normal_cdf(signal - cut);
    area += (normal_cdf(signal - cut + 0.0005) - normal_cdf(signal - cut - 0.0005)) * hits /
            (hits + (1 - prevalence) * normal_cdf(-cut));
  }
  return area;
}

TEST(Findings, IntervalsCoverWithRepeatedPatientsAndUnknownLabels) {
  constexpr int studies = 400;
  const double auroc = normal_cdf(1 / std::numbers::sqrt2);
  const std::array aupr = {true_aupr(1, prevalences[0]), true_aupr(1, prevalences[1]),
                           true_aupr(1, prevalences[2])};
  std::map<std::string, std::pair<double, double>> covered;
  const auto count = [&](const std::string& name, const statistics::Interval& range, double truth) {
    if (std::isnan(range.low)) return;
    covered[name].first += range.low <= truth && truth <= range.high ? 1 : 0;
    ++covered[name].second;
  };
  for (uint64_t seed = 0; seed < studies; ++seed) {
    const Analysis analysis =
        analysed(patients_with_findings(Key(seed), 1), {.seed = seed, .resamples = 320});
    const auto& intervals = analysis.models[0].test.intervals;
    for (int k = 0; k < 3; ++k) {
      const std::string patients = std::to_string(std::lround(400 * prevalences[k]));
      count("AU-ROC, " + patients, intervals[at(Binary::auroc, k)], auroc);
      count("AU-PR, " + patients, intervals[at(Binary::aupr, k)], aupr[k]);
    }
    count("macro AU-ROC", intervals[at(Binary::auroc, Average::macro)], auroc);
    count("macro AU-PR", intervals[at(Binary::aupr, Average::macro)], statistics::mean_of(aupr));
    count("difference", analysis.baselines[0].in(at(Binary::auroc, Average::macro)).interval, 0);
  }
  for (const auto& [name, counts] : covered) {
    std::cout << "coverage: " << name << ": " << counts.first / counts.second << "\n";
    // The results warn of a finding with so few positive patients, and it is a third of each macro average.
    EXPECT_NEAR(counts.first / counts.second, 0.95,
                name.ends_with(", 16") || name.starts_with("macro") ? 0.06 : 0.04)
        << name;
  }
}

TEST(Findings, RandomScoresHaveAnAreaOfOneHalf) {
  double mean = 0;
  for (int seed = 0; seed < 100; ++seed)
    mean += analysed(patients_with_findings(Key(seed), 0), {.resamples = 0})
                .models[0]
                .test.mean[at(Binary::auroc, Average::macro)] /
            100;
  std::cout << "macro AU-ROC of random scores: " << mean << "\n";
  EXPECT_NEAR(mean, 0.5, 0.01);
}

TEST(Findings, AResampleScoresAsItsRowsWrittenOut) {
  using statistics::Resampler;
  std::vector<statistics::Ranked> rows;
  for (int row = 0; row < 90; ++row) {
    const double score = Key(row).below(11) / 10.0;
    rows.push_back({score, row % 30, Key(row).with(1).uniform() < 0.6 * score, score > 0.65});
  }
  std::sort(rows.begin(), rows.end());
  std::vector<statistics::Draws> draws(30);
  for (size_t i = 0; i < 30 * statistics::lanes; ++i) draws[i % 30][i / 30] = Key(i).below(3);
  int compared = 0;
  Resampler({{rows, true, true}}, {}).resample(draws, [&](size_t lane, const statistics::Tally& tally) {
    std::vector<statistics::Ranked> copies;
    for (const statistics::Ranked& row : rows) copies.insert(copies.end(), draws[row.patient][lane], row);
    const statistics::Metrics expected = Resampler({{copies, true, true}}, {}).metrics();
    statistics::Metrics metrics;
    statistics::summarise(tally, metrics);
    for (size_t m = at(Binary::precision, 0); m <= at(Binary::aupr, 0); ++m, ++compared)
      EXPECT_NEAR(metrics[m], expected[m], 1e-5) << m;
  });
  EXPECT_EQ(compared, statistics::lanes * 8);
}

TEST(Findings, AreCalledAtTheirOwnThresholds) {
  const statistics::Calibration calibration{.findings = {{.threshold = 0.1}, {.threshold = 0.7}, {}}};
  const statistics::Probabilities rows = {0.1, 0.8, 1, 0.05, 0.6, 1};
  EXPECT_EQ(statistics::prediction_text({"a", "b", "c"}, rows, 0, calibration), "a|b");
  EXPECT_EQ(statistics::prediction_text({"a", "b", "c"}, rows, 1, calibration), "No Finding");
  EXPECT_EQ(statistics::prediction_text({"a", "no_finding", "c"}, rows, 1, calibration), "");
  EXPECT_EQ(statistics::prediction_text({"a", "b", "c"}, rows, 1, {}), "c");
}

}  // namespace
}  // namespace consilium::ensemble
