#include <gmock/gmock.h>

#include "ensemble/analysis.h"
#include "tests/ensemble/simulated.h"

namespace consilium::ensemble {
namespace {

constexpr size_t accuracy = statistics::at(statistics::Overall::accuracy),
                 auroc = statistics::at(statistics::Binary::auroc, statistics::Average::macro);

TEST(Bootstrap, AResampleScoresAsItsRowsWrittenOut) {
  const statistics::Predictions predictions = simulated({1}, 1, 0, 90, Key(4));
  statistics::ScoredRows rows = pooled_test_rows(predictions, predictions.models[0]);
  for (double& probability : rows.probabilities) probability = std::round(10 * probability) / 10;
  std::vector<statistics::Draws> draws(30);
  for (size_t row = 0; row < 90; ++row) rows.patients[row] = row % 30;
  for (size_t i = 0; i < 30 * statistics::lanes; ++i) draws[i % 30][i / 30] = Key(i).below(3);
  int compared = 0;
  statistics::Resampler(rows).resample(draws, [&](size_t lane, const statistics::Tally& tally) {
    statistics::ScoredRows copies;
    for (size_t row = 0; row < 90; ++row)
      for (int copy = 0; copy < draws[row % 30][lane]; ++copy) copies.append(rows, row);
    const statistics::Metrics expected = statistics::Resampler(copies).metrics();
    statistics::Metrics metrics;
    statistics::summarise(tally, metrics);
    for (size_t m = 0; m < metrics.size(); ++m) {
      if (std::isnan(metrics[m])) continue;
      EXPECT_NEAR(metrics[m], expected[m], 1e-5) << m;
      ++compared;
    }
  });
  EXPECT_EQ(compared, statistics::lanes * 54);
}

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

// Two equally good models of two classes, whose three folds all score the same images. A patient has 1 to 7
// of those, and most of the noise is the patient's. A score is the label's sign plus unit noise.
statistics::Predictions repeated_patients(Key key, bool named) {
  statistics::Predictions predictions{{"a", "b"}};
  predictions.folds.resize(3);
  predictions.models = {{"first", statistics::Role::member, std::vector<statistics::Scores>(3)},
                        {"second", statistics::Role::member, std::vector<statistics::Scores>(3)}};
  std::vector<int> labels;
  for (int patient = 0; patient < 200; ++patient) {
    const Key own = key.with(patient);
    const int label = own.with("label").below(2);
    for (int visit = own.with("visits").below(7); visit >= 0; --visit) {
      const int image = predictions.images.size();
      predictions.images.push_back({std::to_string(image), named ? std::to_string(patient) : ""});
      labels.push_back(label);
      for (int k = 0; k < 3; ++k) {
        predictions.folds[k].test.push_back(image);
        for (statistics::Model& model : predictions.models) {
          const double noise = std::sqrt(0.5) * normal(own) + std::sqrt(0.3) * normal(own.with(model.name)) +
                               std::sqrt(0.2) * normal(own.with(model.name).with(visit).with(k));
          const double p = normal_cdf((2 * label - 1 + noise) / 2);
          model.folds[k].test.insert(model.folds[k].test.end(), {1 - p, p});
        }
      }
    }
  }
  predictions.targets = targets::Targets::of_classes(2, labels);
  return predictions;
}

struct Coverage {
  double accuracy = 0, auroc = 0, difference = 0, not_significant = 0;
};

Coverage coverage(int studies, bool named) {
  Coverage shares;
  const auto share = [&](const statistics::Interval& range, double truth) {
    return range.low <= truth && truth <= range.high ? 1.0 / studies : 0;
  };
  for (int seed = 0; seed < studies; ++seed) {
    statistics::Predictions predictions = repeated_patients(Key(seed), named);
    const Options options{.seed = static_cast<uint64_t>(seed), .resamples = 500, .against = "first"};
    const Fitted fitted = fit(predictions, {{"final", {"second"}, "average"}}, options);
    const Analysis analysis = analyse(predictions, fitted);
    const statistics::Difference& difference = analysis.comparisons[0].differences[0];
    shares.accuracy += share(analysis.models[0].test.intervals[accuracy], normal_cdf(1));
    shares.auroc += share(analysis.models[0].test.intervals[auroc], normal_cdf(std::numbers::sqrt2));
    shares.difference += share(difference.interval, 0);
    shares.not_significant += share({0.05, 1}, difference.p);
  }
  return shares;
}

TEST(Bootstrap, IntervalsCoverNineteenInTwentyWithRepeatedPatients) {
  const Coverage shares = coverage(1000, true);
  std::cout << "coverage: accuracy " << shares.accuracy << ", AU-ROC " << shares.auroc << ", difference "
            << shares.difference << ", p above 0.05 " << shares.not_significant << "\n";
  for (const double share : {shares.accuracy, shares.auroc, shares.difference, shares.not_significant})
    EXPECT_NEAR(share, 0.95, 0.03);
}

TEST(Bootstrap, TheSameSimulationIsMissedWithoutPatients) {
  const double share = coverage(100, false).accuracy;
  std::cout << "coverage: accuracy " << share << "\n";
  EXPECT_LT(share, 0.8);
}

TEST(Bootstrap, AnImageScoredByFiveFoldsIsOneSample) {
  statistics::Predictions once = simulated({1.5}, 1, 0, 200, Key(1)), often = once;
  often.folds.assign(5, once.folds[0]);
  often.models[0].folds.assign(5, once.models[0].folds[0]);
  const Fitted fitted_once = fit(once, {}, {}), fitted_often = fit(often, {}, {});
  const ModelResult one = analyse(once, fitted_once).models[0], five = analyse(often, fitted_often).models[0];
  EXPECT_NEAR(five.test.intervals[accuracy].low, one.test.intervals[accuracy].low, 1e-6);
  EXPECT_NEAR(five.test.intervals[accuracy].high, one.test.intervals[accuracy].high, 1e-6);
  EXPECT_THAT(five.confusion, testing::Pointwise(testing::DoubleNear(1e-9), one.confusion));
}

TEST(Analysis, SeedsAreSpreadApartFromFolds) {
  statistics::Predictions predictions = simulated({1, 2, 3}, 2, 20, 50, Key(1));
  predictions.models[0].repeats = predictions.models[1].repeats = "small";
  const Fitted fitted = fit(predictions, {}, {.resamples = 0});
  const Analysis analysis = analyse(predictions, fitted);
  ASSERT_EQ(analysis.seeds.size(), 1);
  const double first = analysis.models[0].test.mean[accuracy],
               second = analysis.models[1].test.mean[accuracy];
  EXPECT_DOUBLE_EQ(analysis.seeds[0].mean[accuracy], (first + second) / 2);
  EXPECT_NEAR(analysis.seeds[0].deviation[accuracy], std::abs(first - second) / std::numbers::sqrt2, 1e-12);
}

}  // namespace
}  // namespace consilium::ensemble
