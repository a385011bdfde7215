#include "trainer/training/logistic.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/block_diag.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/var_mean.h>
#include <ATen/ops/zeros.h>

#include "trainer/engine/link.h"

namespace consilium::trainer {
namespace {

/// Keeps the bias finite where a class or a finding has no training image, and hardly moves any other.
constexpr double bias_penalty = 1e-4;
/// The solution stands once a Newton step would lower the loss by less than this for each row.
constexpr double tolerance = 1e-8;
constexpr int most_steps = 100, most_gradients = 200;

double sum_of_products(const at::Tensor& left, const at::Tensor& right) {
  return (left * right).sum().item<double>();
}

}  // namespace

LogLoss::LogLoss(const targets::Targets& truth, const std::vector<float>& weights, at::Device place)
    : link_(truth.link()) {
  std::vector<double> positive, negative;
  for (size_t row = 0; row < truth.size(); ++row) {
    for (int column = 0; column < truth.width(); ++column) {
      positive.push_back(truth.value(row, column) * weights[column]);
      negative.push_back(truth.is_known(row, column) ? 1 - truth.value(row, column) : 0);
    }
  }
  const auto table = [&](const std::vector<double>& values) {
    return at::tensor(values).view({static_cast<int64_t>(truth.size()), truth.width()}).to(place);
  };
  positive_ = table(positive);
  total_ = link_ == targets::Link::softmax ? positive_.sum(1, /*keepdim=*/true) : positive_ + table(negative);
}

double LogLoss::operator()(const at::Tensor& logits) const {
  const at::Tensor normaliser =
      link_ == targets::Link::softmax ? logits.logsumexp(1, /*keepdim=*/true) : at::softplus(logits);
  return sum_of_products(total_, normaliser) - sum_of_products(positive_, logits);
}

at::Tensor LogLoss::gradient(const at::Tensor& probabilities) const {
  return total_ * probabilities - positive_;
}

at::Tensor LogLoss::curvature(const at::Tensor& probabilities) const {
  return total_ * probabilities * (1 - probabilities);
}

at::Tensor LogLoss::curvature_times(const at::Tensor& probabilities, const at::Tensor& change) const {
  const at::Tensor weighted = probabilities * change;
  const at::Tensor shared = link_ == targets::Link::softmax ? weighted.sum(1, /*keepdim=*/true) : weighted;
  return total_ * (weighted - probabilities * shared);
}

LogisticRegression::LogisticRegression(at::Tensor features, LogLoss loss)
    : features_(std::move(features)), loss_(std::move(loss)) {
  const auto doubles = features_.options().dtype(at::kDouble);
  const auto [variance, mean] = at::var_mean(features_, {0}, /*unbiased=*/false);
  mean_ = mean;
  scale_ = variance.rsqrt().masked_fill(variance <= (mean * 1e-6).square(), 0);
  features_.sub_(mean_).mul_(scale_);
  const auto [variances, axes] = at::linalg_eigh((features_.t().mm(features_) / features_.size(0)).cpu());
  axes_ = at::block_diag({axes, at::ones({1, 1})}).to(features_.device());
  variances_ = at::cat({variances.relu(), at::ones({1})}).unsqueeze(1).to(doubles);
  coefficients_ = at::zeros({features_.size(1) + 1, loss_.outputs()}, doubles);
}

at::Tensor LogisticRegression::logits_of(const at::Tensor& coefficients) const {
  return features_.mm(coefficients.slice(0, 0, -1).to(at::kFloat)) + coefficients.slice(0, -1);
}

at::Tensor LogisticRegression::pulled_back(const at::Tensor& of_logits) const {
  const at::Tensor of_weights = of_logits.to(at::kFloat).t().mm(features_).t();
  return at::cat({of_weights.to(at::kDouble), of_logits.sum(0, /*keepdim=*/true)});
}

at::Tensor LogisticRegression::newton_step(const at::Tensor& probabilities, const at::Tensor& gradient,
                                           const at::Tensor& penalties) const {
  // With equal curvature in all rows, these would be the Hessian's eigenvalues.
  const at::Tensor along_axes = variances_ * loss_.curvature(probabilities).sum(0) + penalties;
  const auto precondition = [&](const at::Tensor& residual) {
    return axes_.mm((axes_.t().mm(residual.to(at::kFloat)) / along_axes).to(at::kFloat)).to(at::kDouble);
  };
  at::Tensor step = gradient * 0, residual = -gradient, direction = precondition(residual);
  double size = sum_of_products(residual, direction);
  const double enough = 1e-2 * size;
  for (int i = 0; i < most_gradients && size > enough; ++i) {
    const at::Tensor bent =
        pulled_back(loss_.curvature_times(probabilities, logits_of(direction))) + penalties * direction;
    const double length = size / sum_of_products(direction, bent);
    step += length * direction;
    residual -= length * bent;
    const at::Tensor next = precondition(residual);
    const double earlier = std::exchange(size, sum_of_products(residual, next));
    direction = next + size / earlier * direction;
  }
  return step;
}

LogisticRegression::Linear LogisticRegression::solve(double penalty, const Tick& tick) {
  // Two classes share one vector of weights, half each, where scikit-learn penalises the whole.
  if (loss_.link() == targets::Link::softmax && loss_.outputs() == 2) penalty *= 2;
  const at::Tensor penalties = at::full(variances_.sizes(), penalty, variances_.options());
  penalties.slice(0, -1).fill_(bias_penalty);
  at::Tensor logits = logits_of(coefficients_);
  for (int steps = 0; steps < most_steps; ++steps) {
    tick();
    const at::Tensor probabilities = probabilities_of(logits, loss_.link());
    const at::Tensor gradient = pulled_back(loss_.gradient(probabilities)) + penalties * coefficients_;
    const at::Tensor step = newton_step(probabilities, gradient, penalties), change = logits_of(step);
    const auto objective = [&](double length) {
      return loss_(logits + length * change) +
             sum_of_products(penalties, (coefficients_ + length * step).square()) / 2;
    };
    const double start = objective(0), slope = sum_of_products(gradient, step);
    double length = 1;
    while (length > 1e-6 && objective(length) > start + 1e-4 * length * slope) length /= 2;
    coefficients_ += length * step;
    logits += length * change;
    if (!(-slope * length > tolerance * features_.size(0))) break;
  }
  const at::Tensor weight = coefficients_.slice(0, 0, -1).t() * scale_;
  return {weight.to(at::kFloat).contiguous(), (coefficients_[-1] - (weight * mean_).sum(1)).to(at::kFloat)};
}

}  // namespace consilium::trainer
