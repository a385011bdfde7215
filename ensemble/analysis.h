#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ensemble/finding_scores.h"
#include "ensemble/fitted.h"
#include "statistics/bootstrap.h"
#include "statistics/significance.h"
#include "statistics/subgroups.h"

namespace consilium::ensemble {

struct ModelResult {
  statistics::Estimate test;
  double validation_accuracy = statistics::undefined, validation_macro_auroc = statistics::undefined;
  /// Test images by label and prediction. An image that n folds score counts 1 / n in each. Empty for
  /// findings.
  std::vector<double> confusion;
  double pooled_accuracy = statistics::undefined;  ///< The share of that matrix on its diagonal.
  /// Means over the folds after calibration. Only log loss, Brier score and calibration error count.
  statistics::Metrics calibrated;
  /// Of the two-class decision at the fitted thresholds, in which class 1 is the positive one.
  std::optional<statistics::Estimate> operating_point;
  std::vector<FindingCurves> curves;  ///< For each finding, of the headline and the baselines.
};

struct Comparison {
  std::string model;
  std::vector<statistics::Difference> differences;
  statistics::TTest t_test;  ///< On each test image's probability of its true class.
  /// Only against a baseline: in each finding's AU-ROC, adjusted over the findings.
  std::vector<statistics::Difference> findings;

  const statistics::Difference& in(size_t metric) const {
    return *std::ranges::find(differences, metric, &statistics::Difference::metric);
  }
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
  int images = 0, units = 0, patients = 0;
  statistics::Estimate test;
  std::optional<statistics::Estimate> operating_point;
  std::vector<FindingCount> findings;
};

struct Analysis {
  int images = 0, units = 0, patients = 0;  ///< That have a test row. The units are what was scored.
  bool repeated_tests = false;              ///< Whether several folds score one image.
  size_t headline = 0;                      ///< Indexes the models.
  std::optional<size_t> control, clinical;  ///< Of several clinical baselines, the best on validation.
  std::vector<FindingCount> findings;       ///< Empty for classes.
  std::vector<FindingCount> classes;        ///< The same for each class against the rest. Empty for findings.
  std::vector<ModelResult> models;          ///< In the order of the predictions.
  std::vector<std::string> reference;       ///< What is compared with, in each fold. Empty: nothing is.
  std::vector<Comparison> comparisons;
  /// The headline less each control and clinical baseline that it is not itself, under that model's name.
  std::vector<Comparison> baselines;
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
