#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ensemble/fitted.h"
#include "statistics/bootstrap.h"
#include "statistics/significance.h"
#include "statistics/subgroups.h"

namespace consilium::ensemble {

struct ModelResult {
  statistics::Estimate test;
  double validation_accuracy = statistics::undefined;
  /// Test images by label and prediction. An image that n folds score counts 1 / n in each.
  std::vector<double> confusion;
  /// Means over the folds after temperature scaling. Only log loss, Brier score and calibration error count.
  statistics::Metrics calibrated;
  /// Of the two-class decision at the fitted thresholds, in which class 1 is the positive one.
  std::optional<statistics::Estimate> operating_point;
};

struct Comparison {
  std::string model;
  std::vector<statistics::Difference> differences;  ///< Accuracy first.
  statistics::TTest t_test;                         ///< On each test image's probability of its true class.
};

/// How the means over folds vary between models that differ only by their seed.
struct SeedSpread {
  std::string name;
  std::vector<std::string> models;
  statistics::Metrics mean, deviation;
};

/// The headline model on a subgroup's test rows, pooled over the folds.
struct SubgroupResult {
  std::string column, value;
  int images = 0, patients = 0;
  statistics::Estimate test;
  std::optional<statistics::Estimate> operating_point;
};

struct Analysis {
  int images = 0, patients = 0;  ///< That have a test row.
  bool repeated_tests = false;   ///< Whether several folds score one image.
  size_t headline = 0;           ///< Indexes the models.
  std::optional<size_t> control;
  std::vector<ModelResult> models;     ///< In the order of the predictions.
  std::vector<std::string> reference;  ///< What is compared with, in each fold. Empty: nothing is.
  std::vector<Comparison> comparisons;
  std::vector<SeedSpread> seeds;
  std::vector<SubgroupResult> subgroups;
};

/// Scores the test rows of the models, which must not all be auxiliary. It chooses nothing: `fitted` has a
/// calibration for each of these models and folds.
Analysis analyse(const statistics::Predictions& predictions, const Fitted& fitted);

/// A model's test rows of all folds, one fold after another.
statistics::ScoredRows pooled_test_rows(const statistics::Predictions& predictions,
                                        const statistics::Model& model);

}  // namespace consilium::ensemble
