#pragma once

#include <ATen/core/Tensor.h>

#include "targets/targets.h"
#include "trainer/training/context.h"

namespace consilium::trainer {

/// What a linear model is scored against: tensors of float64 [rows, outputs] on one device.
class LogLoss {
 public:
  /// `weights` are those of each class, or of each finding's positives.
  LogLoss(const targets::Targets& truth, const std::vector<float>& weights, at::Device place);

  targets::Link link() const { return link_; }
  int64_t outputs() const { return positive_.size(1); }
  /// Summed over the rows.
  double operator()(const at::Tensor& logits) const;
  at::Tensor gradient(const at::Tensor& probabilities) const;
  /// The diagonal of the second derivatives by the logits, and their product with `change`.
  at::Tensor curvature(const at::Tensor& probabilities) const;
  at::Tensor curvature_times(const at::Tensor& probabilities, const at::Tensor& change) const;

 private:
  targets::Link link_;
  at::Tensor positive_;  ///< The weight of the right answer "yes".
  at::Tensor total_;     ///< With that of "no". Under softmax, one column.
};

/// Logistic regression on standardised features, by Newton's method with conjugate gradients. It minimises
/// the summed loss plus penalty / 2 times the squared weights, so the penalty is scikit-learn's 1 / C.
class LogisticRegression {
 public:
  /// `features` are float32 [rows, features], and are changed in place.
  LogisticRegression(at::Tensor features, LogLoss loss);

  struct Linear {
    at::Tensor weight, bias;  ///< Float32 [outputs, features] and [outputs], for features as they were given.
  };
  /// Starts from the last solution, so a falling series of penalties costs little more than its last.
  Linear solve(double penalty, const Tick& tick);

 private:
  /// Coefficients are float64 [features + 1, outputs], with the biases last.
  at::Tensor logits_of(const at::Tensor& coefficients) const;
  at::Tensor pulled_back(const at::Tensor& of_logits) const;
  at::Tensor newton_step(const at::Tensor& probabilities, const at::Tensor& gradient,
                         const at::Tensor& penalties) const;

  at::Tensor features_, mean_, scale_;
  LogLoss loss_;
  at::Tensor axes_, variances_;  ///< Of the features and a constant, which precondition each Newton step.
  at::Tensor coefficients_;
};

}  // namespace consilium::trainer
