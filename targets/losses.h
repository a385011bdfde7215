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

/// One image in a training step.
struct LossRow {
  const float* logits;
  float* gradient;
  const float* targets;  ///< Its row of Targets::packed().
  const float* weights;  ///< Of each class, or of each finding's positives.
  int width;
  float gamma;  ///< Of the focal loss. 0: none.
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
    const float focus = row.gamma == 0 ? 1 : powf(miss, row.gamma);
    const float weight = row.weights[label] * row.scale;
    // log p / (1 - p) tends to -1 as p reaches 1.
    const float ratio = miss > 1e-30F ? log_p / miss : -1;
    const float slope = weight * focus * (1 - row.gamma * own / total * ratio);
    for (int c = 0; c < row.width; ++c)
      row.gradient[c] = slope * (c == label ? -miss : expf(in[c] - top) / total);
    return -(weight * focus * log_p);
  }
};

/// PyTorch's binary_cross_entropy_with_logits with `pos_weight`, over the known findings. Each of its two
/// terms has the factor (1 - p)^gamma.
struct BinaryCrossEntropy {
  static constexpr const char* name = "cross-entropy";
  static constexpr Link link = Link::sigmoid;

  struct Term {
    float loss, slope;
  };

  /// Of a finding that is present.
  static CONSILIUM_LOSS Term term(float logit, float gamma) {
    const float log_p = (logit < 0 ? logit : 0) - log1pf(expf(-fabsf(logit))), miss = -expm1f(log_p);
    const float focus = gamma == 0 ? 1 : powf(miss, gamma);
    return {-focus * log_p, focus * (gamma * expf(log_p) * log_p - miss)};
  }

  static CONSILIUM_LOSS float of(const LossRow& row) {
    float loss = 0;
    for (int c = 0; c < row.width; ++c) {
      const float value = row.targets[c], scale = value < 0 ? 0 : row.scale;
      const float present = scale * value * row.weights[c], absent = scale * (1 - value);
      const Term yes = term(row.logits[c], row.gamma), no = term(-row.logits[c], row.gamma);
      row.gradient[c] = present * yes.slope - absent * no.slope;
      loss += present * yes.loss + absent * no.loss;
    }
    return loss;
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

using Losses = LossTable<CrossEntropy, BinaryCrossEntropy>;

/// The names in Losses, each once.
std::vector<std::string> loss_names();
/// The index in Losses. A name that the link has no loss of is an InputError.
int find_loss(const std::string& name, Link link);

}  // namespace consilium::targets
