#include <gmock/gmock.h>

#include <numeric>

#include "base/files.h"
#include "base/temporary_folder.h"
#include "ensemble/fitted.h"
#include "ensemble/least_squares.h"
#include "ensemble/methods.h"
#include "tests/base/refusal.h"
#include "tests/ensemble/simulated.h"

namespace consilium::ensemble {
namespace {

using targets::Link;
using targets::Targets;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

double test_accuracy(const statistics::Predictions& predictions, std::string_view model) {
  return statistics::accuracy_of(predictions.find(model)->folds[0].test,
                                 predictions.targets_of(predictions.folds[0].test));
}

std::vector<EnsembleSpec> one_of_each_method() {
  std::vector<EnsembleSpec> specs;
  for (const Method& method : methods()) specs.push_back({method.name, {}, method.name});
  return specs;
}

TEST(Search, FindsOneGoodMemberAmongThirtyNineOfNoise) {
  for (int seed = 0; seed < 12; ++seed) {
    std::vector<double> signals(40);
    signals[seed] = 1 + seed / 6.0;
    statistics::Predictions predictions = simulated(signals, 1, 300, 2000, Key(seed));
    fit(predictions, {}, {});
    EXPECT_NEAR(test_accuracy(predictions, "final"),
                test_accuracy(predictions, predictions.models[seed].name), 0.01);
  }
}

TEST(Search, IsNotMisledByGuessersWhoHitTheFewRowsOfRareClasses) {
  for (int seed = 0; seed < 12; ++seed) {
    statistics::Predictions predictions = simulated(std::vector(40, 0.0), 1, 300, 2000, Key(seed));
    // The first member is calibrated, and so almost always names the common class.
    statistics::Scores& good = predictions.models[0].folds[0] = {};
    std::vector<int> labels(2300);
    for (int image = 0; image < 2300; ++image) {
      const int label = labels[image] = image % 50 < 3 ? image % 50 : 0;
      std::vector<double> logits = {std::log(48), 0, 0};
      for (int c = 0; c < 3; ++c)
        logits[c] += (c == label) + normal(Key(seed).with("good").with(image).with(c));
      apply_link(Link::softmax, logits);
      std::ranges::copy(logits, std::back_inserter(image < 300 ? good.validation : good.test));
    }
    predictions.targets = Targets::of_classes(3, labels);
    fit(predictions, {}, {});
    EXPECT_NEAR(test_accuracy(predictions, "final"), test_accuracy(predictions, "m0"), 0.01) << seed;
  }
}

TEST(Search, StaysWithTheAverageOfFiveEqualMembers) {
  for (int seed = 0; seed < 12; ++seed) {
    statistics::Predictions predictions =
        simulated(std::vector(5, 1 + seed / 10.0), 1, 300, 10000, Key(seed));
    fit(predictions, {{"average", {}, "average"}}, {});
    EXPECT_NEAR(test_accuracy(predictions, "final"), test_accuracy(predictions, "average"), 0.005) << seed;
  }
}

TEST(Search, ItsSolverMeetsTheConditionsOfAnOptimum) {
  for (int seed = 0; seed < 200; ++seed) {
    const Key key(seed);
    NormalEquations equations(1 + seed % 12);
    const size_t count = equations.moments.size();
    for (size_t row = 0; row < count + 2; ++row) {
      for (size_t a = 0; a < count; ++a) {
        equations.moments[a] += normal(key.with(row).with(a)) * normal(key.with(row));
        for (size_t b = 0; b < count; ++b)
          equations.gram[a][b] += normal(key.with(row).with(a)) * normal(key.with(row).with(b));
      }
    }
    const std::vector<double> x = equations.solve_non_negative();
    for (size_t a = 0; a < count; ++a) {
      const double slope =
          std::inner_product(x.begin(), x.end(), equations.gram[a].begin(), -equations.moments[a]);
      EXPECT_NEAR(std::min(x[a], slope), 0, 1e-8) << seed;
    }
  }
}

TEST(Methods, AVoteFollowsTheMajorityAndATieTheMeanProbability) {
  const statistics::Probabilities a = {0.4, 0.3, 0.3, 0.5, 0.3, 0.2}, b = {0.4, 0.3, 0.3, 0.1, 0.8, 0.1},
                                  c = {0, 1, 0, 0.3, 0.3, 0.4};
  const statistics::Probabilities votes = combine({Rule::vote}, {&a, &b, &c}, Link::softmax, 3);
  EXPECT_EQ(statistics::top_class(votes, 0, 3), 0);
  EXPECT_EQ(statistics::top_class(votes, 1, 3), 1);
  EXPECT_DOUBLE_EQ(votes[0] + votes[1] + votes[2], 1);
}

TEST(Methods, AllGiveProbabilitiesFromTinyValidationSetsAndTwinMembers) {
  for (const int validation : {1, 2, 3, 7, 40}) {
    statistics::Predictions predictions = simulated({2, 0, 1, 5}, 4, validation, 10, Key(validation));
    predictions.models.push_back({"twin", statistics::Role::member, predictions.models[0].folds});
    fit(predictions, one_of_each_method(), {.positive = "covid"});
    for (const statistics::Model& model : predictions.models) {
      for (const statistics::Scores& scores : model.folds) {
        EXPECT_GE(std::ranges::min(scores.test), 0) << model.name;
        EXPECT_NEAR(std::reduce(scores.test.begin(), scores.test.end()), 10, 1e-9) << model.name;
      }
    }
  }
}

TEST(Methods, SearchesBeatEqualWeightsOnTheirValidationRows) {
  statistics::Predictions predictions = simulated({2, 0, 0.5}, 1, 300, 1, Key(3));
  fit(predictions, one_of_each_method(), {});
  const auto accuracy = [&](const char* model) {
    return statistics::accuracy_of(predictions.find(model)->folds[0].validation,
                                   predictions.targets_of(predictions.folds[0].validation));
  };
  for (const char* method : {"search", "best", "random-search", "greedy", "stack"})
    EXPECT_GT(accuracy(method), accuracy("average") + 0.05) << method;
}

TEST(Fit, SeesNoTestLabelAndNoOtherFold) {
  statistics::Predictions first = simulated({2, 1.5, 1}, 2, 50, 30, Key(1)), second = first;
  std::vector<int> labels = first.targets.class_indices();
  for (const auto& rows : {second.folds[0].test, second.folds[1].validation, second.folds[1].test})
    for (const int image : rows) labels[image] = (labels[image] + 1) % 3;
  second.targets = Targets::of_classes(3, labels);
  const Fitted one = fit(first, one_of_each_method(), {.positive = "covid"});
  const Fitted other = fit(second, one_of_each_method(), {.positive = "covid"});
  for (size_t m = 0; m < first.models.size(); ++m) {
    EXPECT_EQ(first.models[m].folds[0].test, second.models[m].folds[0].test);
    EXPECT_EQ(one.models[m].calibrations[0].temperature, other.models[m].calibrations[0].temperature);
    EXPECT_EQ(one.models[m].calibrations[0].threshold, other.models[m].calibrations[0].threshold);
  }
}

TEST(Fit, OrdersNestedEnsemblesAndReportsIncompleteOnes) {
  statistics::Predictions predictions = simulated({2, 1, 3}, 1, 50, 30, Key(1));
  predictions.models[2].role = statistics::Role::control;
  const Fitted fitted = fit(predictions,
                            {{"outer", {"inner", "m1"}, "average"},
                             {"inner", {"m0", "m1"}, "best"},
                             {"above", {"broken"}, "vote"},
                             {"broken", {"m0", "diverged"}}},
                            {});
  EXPECT_THAT(predictions.names_with(statistics::Role::ensemble), ElementsAre("inner", "outer", "final"));
  EXPECT_THAT(fitted.model("final").members, ElementsAre("m0", "m1"));
  EXPECT_THAT(needed_members(fitted, "inner", 0), ElementsAre("m0"));
  EXPECT_THAT([&] { fitted.model("broken"); }, is_refused("'diverged'"));
  EXPECT_THAT([&] { fitted.model("above"); }, is_refused("'broken'"));
}

TEST(Fit, RefusesACircleAndAControlAsMember) {
  statistics::Predictions predictions = simulated({2, 1}, 1, 20, 5, Key(1));
  predictions.models[1].role = statistics::Role::control;
  EXPECT_THROW(fit(predictions, {{"a", {"b"}}, {"b", {"a"}}}, {}), InputError);
  EXPECT_THROW(fit(predictions, {{"a", {"m0", "m1"}}}, {}), InputError);
}

TEST(Fitted, ASavedFitReproducesEveryEnsemble) {
  statistics::Predictions predictions = simulated({2, 1.5, 0}, 2, 60, 20, Key(2));
  const TemporaryFolder scratch;
  write_fitted(scratch / "run", fit(predictions, one_of_each_method(), {}));
  const Fitted fitted = read_fitted(scratch / "run");
  const auto source = [&](const std::string& member, int fold) {
    return predictions.find(member)->folds[fold].test;
  };
  for (const statistics::Model& model : predictions.models) {
    EXPECT_EQ(apply(fitted, model.name, 1, source), model.folds[1].test) << model.name;
    const statistics::Probabilities mean =
        combine({Rule::weighted, {0.5, 0.5}}, {&model.folds[0].test, &model.folds[1].test}, Link::softmax, 3);
    EXPECT_THAT(apply(fitted, model.name, {}, source), Pointwise(DoubleNear(1e-12), mean));
  }
  EXPECT_THROW(apply(fitted, "final", 2, source), InputError);
}

TEST(Fitted, ANewerOrDamagedFileIsRefused) {
  const TemporaryFolder scratch;
  write_file(scratch / "run/fitted.json", R"({"format": 2})");
  EXPECT_THAT([&] { read_fitted(scratch / "run"); }, is_refused("newer"));
  statistics::Predictions predictions = simulated({2, 1}, 1, 20, 5, Key(1));
  Fitted fitted = fit(predictions, {}, {});
  fitted.models.back().combiners[0].weights.pop_back();
  write_fitted(scratch / "run", fitted);
  EXPECT_THAT([&] { read_fitted(scratch / "run"); }, is_refused("damaged"));
}

/// Three findings, of which 30% are masked and then wrong. The first member's logits are `boldness` times
/// the true ones, and the second member's are noise.
statistics::Predictions findings(int images, double boldness) {
  statistics::Predictions predictions{
      .classes = {"a", "b", "c"},
      .folds = {{}},
      .models = {{.name = "good", .folds = {{}}}, {.name = "noise", .folds = {{}}}}};
  std::vector<float> values;
  std::vector<uint8_t> mask;
  for (int image = 0; image < images; ++image) {
    predictions.images.push_back({std::to_string(image)});
    predictions.folds[0].validation.push_back(image);
    for (int finding = 0; finding < 3; ++finding) {
      const Key key = Key(image).with(finding);
      const double logit = 2 * normal(key.with("logit"));
      std::vector<double> p = {logit, boldness * logit, normal(key.with("noise"))};
      apply_link(Link::sigmoid, p);
      mask.push_back(key.with("mask").uniform() > 0.3);
      values.push_back((key.with("value").uniform() < p[0]) == (mask.back() != 0) ? 1 : 0);
      for (const int m : {0, 1}) predictions.models[m].folds[0].validation.push_back(p[m + 1]);
    }
  }
  predictions.targets = Targets::of_findings(3, values, mask);
  return predictions;
}

TEST(Findings, AreCombinedAndCalibratedOnTheirKnownValues) {
  statistics::Predictions predictions = findings(3000, 3);
  const TemporaryFolder scratch;
  write_fitted(scratch.path(), fit(predictions,
                                   {{"final", {}, "best"},
                                    {"greedy", {}, "greedy"},
                                    {"stack", {}, "stack"},
                                    {"search", {}, "search"},
                                    {"random", {}, "random-search"}},
                                   {}));
  const Fitted fitted = read_fitted(scratch.path());
  const auto source = [&](const std::string& member, int) {
    return predictions.find(member)->folds[0].validation;
  };
  const double good = statistics::accuracy_of(source("good", 0), predictions.targets);
  EXPECT_NEAR(good, 0.78, 0.02);  // The mean of the sigmoid of |2 z| for a normal z.
  for (const char* model : {"final", "greedy", "stack", "search", "random"})
    EXPECT_NEAR(statistics::accuracy_of(apply(fitted, model, 0, source), predictions.targets), good, 0.015)
        << model;
  ASSERT_EQ(fitted.model("good").calibrations[0].findings.size(), 3);
  for (const auto& finding : fitted.model("good").calibrations[0].findings)
    EXPECT_NEAR(finding.temperature, 3, 0.3);
  EXPECT_THAT(statistics::with_temperature({0.9, 0.5}, Link::sigmoid, 2, 2),
              Pointwise(DoubleNear(1e-12), {0.75, 0.5}));
}

TEST(Findings, AreVotedOnOneByOne) {
  const statistics::Probabilities a = {0.6, 0.9}, b = {0.6, 0.3}, c = {0, 0.3};
  EXPECT_THAT(combine({Rule::vote}, {&a, &b, &c}, Link::sigmoid, 2),
              Pointwise(DoubleNear(1e-12), {2.4 / 4, 1.5 / 4}));
}

TEST(Calibration, AFlawlessValidationSetClaimsNoCertainty) {
  EXPECT_EQ(statistics::fit_temperature({0.6, 0.4, 0.3, 0.7}, Targets::of_classes(2, {0, 1})), 1);
}

TEST(Calibration, AThresholdClearsTiedNegatives) {
  const statistics::Probabilities rows = {0.9, 0.1, 0.5, 0.5, 0.5, 0.5, 0.3, 0.7};
  EXPECT_DOUBLE_EQ(*statistics::fit_threshold(rows, Targets::of_classes(2, {0, 0, 0, 1}), 1, 0.6), 0.6);
  EXPECT_GT(*statistics::fit_threshold({0, 1}, Targets::of_classes(2, {0}), 1, 0.9), 1);
  EXPECT_FALSE(statistics::fit_threshold({0, 1}, Targets::of_classes(2, {1}), 1, 0.9));
}

}  // namespace
}  // namespace consilium::ensemble
