#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "targets/link.h"

// The training step's kernel takes these functions in, for CUDA and for each vector width of a CPU.
#ifdef __CUDACC__
#define CONSILIUM_LOSS __host__ __device__ __forceinline__
#else
#define CONSILIUM_LOSS inline __attribute__((always_inline))
#endif

/// The table of losses. A loss is a struct with its name in study files, its link, and a function `of` that
/// writes one image's gradient and returns its loss, both times `scale`.
namespace consilium::targets {

struct LossShape {
  float gamma = 0;  ///< Of the focal loss, and of the asymmetric loss's present findings. 0: no focus.
  float negative_gamma = 0, margin = 0;  ///< Of the asymmetric loss.
};

/// One image in a training step.
struct LossRow {
  const float* logits;
  float* gradient;
  const float* targets;  ///< Its row of Targets::packed().
  const float* weights;  ///< Of each class, or of each finding's positives.
  int width;
  LossShape shape;
  float scale;  ///< Makes the batch's sum a mean. 0 for a row that only pads the batch.
};

/// PyTorch's cross_entropy with `weight`, times (1 - p)^gamma.
struct CrossEntropy {
  static constexpr const char* name = "cross-entropy";
  static constexpr Link link = Link::softmax;

  static CONSILIUM_LOSS float of(const LossRow& row) {
    const float* in = row.logits;
    const int label = static_cast<int>(row.targets[0]);
    float top = in[0], others = 0;
    for (int c = 1; c < row.width; ++c) top = in[c] > top ? in[c] : top;
    for (int c = 0; c < row.width; ++c) others += c == label ? 0 : expf(in[c] - top);
    const float own = expf(in[label] - top), total = own + others, miss = others / total;
    const float log_p = miss < 0.5F ? log1pf(-miss) : in[label] - top - logf(total);
    const float focus = row.shape.gamma == 0 ? 1 : powf(miss, row.shape.gamma);
    const float weight = row.weights[label] * row.scale;
    // log p / (1 - p) tends to -1 as p reaches 1.
    const float ratio = miss > 1e-30F ? log_p / miss : -1;
    const float slope = weight * focus * (1 - row.shape.gamma * own / total * ratio);
    for (int c = 0; c < row.width; ++c)
      row.gradient[c] = slope * (c == label ? -miss : expf(in[c] - top) / total);
    return -(weight * focus * log_p);
  }
};

/// A loss of one finding, and its slope in the logit.
struct Term {
  float loss, slope;
};

/// -(1 - p)^gamma log p, where p is the logit's sigmoid plus `margin`, and at most 1.
CONSILIUM_LOSS Term focal_term(float logit, float gamma, float margin = 0) {
  const float small = expf(-fabsf(logit)), own = (logit < 0 ? small : 1) / (1 + small);
  const float other = (logit < 0 ? 1 : small) / (1 + small), miss = other - margin;
  if (miss <= 0) return {0, 0};
  const float focus = gamma == 0 ? 1 : powf(miss, gamma);
  if (margin == 0) {
    const float log_p = (logit < 0 ? logit : 0) - log1pf(small);
    return {-focus * log_p, focus * (gamma * own * log_p - miss)};
  }
  const float p = own + margin, log_p = miss < 0.5F ? log1pf(-miss) : logf(p);
  return {-focus * log_p, focus * own * other * (gamma * log_p / miss - 1 / p)};
}

/// Summed over the known findings: the weighted term of its presence, and the term of its absence.
CONSILIUM_LOSS float findings_loss(const LossRow& row, float negative_gamma, float margin) {
  float loss = 0;
  for (int c = 0; c < row.width; ++c) {
    const float value = row.targets[c], scale = value < 0 ? 0 : row.scale;
    const float present = scale * value * row.weights[c], absent = scale * (1 - value);
    const Term yes = present == 0 ? Term{0, 0} : focal_term(row.logits[c], row.shape.gamma);
    const Term no = absent == 0 ? Term{0, 0} : focal_term(-row.logits[c], negative_gamma, margin);
    row.gradient[c] = present * yes.slope - absent * no.slope;
    loss += present * yes.loss + absent * no.loss;
  }
  return loss;
}

/// PyTorch's binary_cross_entropy_with_logits with `pos_weight`. Each of its two terms has the factor
/// (1 - p)^gamma.
struct BinaryCrossEntropy {
  static constexpr const char* name = "cross-entropy";
  static constexpr Link link = Link::sigmoid;

  static CONSILIUM_LOSS float of(const LossRow& row) { return findings_loss(row, row.shape.gamma, 0); }
};

/// timm's AsymmetricLossMultiLabel: absent findings have a gamma of their own, and cost nothing while their
/// probability is below the margin.
struct Asymmetric {
  static constexpr const char* name = "asymmetric";
  static constexpr Link link = Link::sigmoid;

  static CONSILIUM_LOSS float of(const LossRow& row) {
    return findings_loss(row, row.shape.negative_gamma, row.shape.margin);
  }
};

/// A list of types, since a GPU cannot follow the host's pointers to functions.
template <class... Loss>
struct LossTable {
  static std::vector<std::string> names() { return {Loss::name...}; }
  static std::vector<Link> links() { return {Loss::link...}; }

  static CONSILIUM_LOSS float of(int index, const LossRow& row) {
    float loss = 0;
    int at = 0;
    ((loss = at++ == index ? Loss::of(row) : loss), ...);
    return loss;
  }
};

using Losses = LossTable<CrossEntropy, BinaryCrossEntropy, Asymmetric>;

/// The names in Losses, each once.
std::vector<std::string> loss_names();
/// The index in Losses. A name that the link has no loss of is an InputError.
int find_loss(const std::string& name, Link link);

}  // namespace consilium::targets
