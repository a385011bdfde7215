#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "study/fits/job.h"

/// What a fit sees, and in which order. An image's augmentation draws and its place in an epoch depend on the
/// seed, the image, the epoch and the copy, never on the fold or the member. So fits can share frozen
/// features, and all of them pass through an epoch's features in the same direction.
namespace consilium::study {

struct Example {
  int image = 0;
  uint64_t augmentation = 0;  ///< Names the augmentation draw. 0: the image as it is.
  auto operator<=>(const Example&) const = default;
};

struct Draw {
  uint64_t order = 0;
  Example example;
  auto operator<=>(const Draw&) const = default;
};

/// What a fit learns of these images.
targets::Targets targets_of(const Job& job, const Fit& fit, std::span<const int> images);
/// How many outputs its model has.
int width_of(const Job& job, const Fit& fit);

/// In a neural fit's loss; all 1 without `class_weights`. A class weighs its inverse frequency, counted after
/// oversampling. A finding's positives weigh the square root of its negatives over its positives.
std::vector<float> loss_weights(const Job& job, const Fit& fit);
/// For each finding, the constant logit with the least weighted cross-entropy on the training rows.
std::vector<float> prior_logits(const Job& job, const Fit& fit);
/// For each of the job's images, a further factor on its loss. With `balance`, the classes that a source has
/// weigh the same within it, and each source keeps its share of the whole. Empty without.
std::vector<float> image_weights(const Job& job, const Fit& fit);
int64_t draws_per_epoch(const Job& job, const Fit& fit);
int steps_per_epoch(const Job& job, const Fit& fit);

/// A neural fit's training examples in the member's epoch `epoch`, counted from 0, in their order.
std::vector<Draw> epoch_draws(const Job& job, const Fit& fit, int epoch);

bool changes_nothing(const Augment& augment);
/// Whether every epoch has the same examples.
bool repeats_examples(const Augment& augment);

/// Example::augmentation of the examples that a prediction averages: the plain one, then `extra` augmented
/// ones. They are the same for every image, so a new image needs no key.
std::vector<uint64_t> test_augmentations(uint64_t seed, int extra);

struct Distortion {
  /// The pixel (x, y) shows the image at (map[0] x + map[1] y + map[2], map[3] x + map[4] y + map[5]).
  std::array<float, 6> map{1, 0, 0, 0, 1, 0};
  float brightness = 0;
  float gamma = 1, contrast = 1, noise = 0;  ///< They follow in this order.
  uint64_t noise_key = 0;
  std::array<int, 4> erased{};  ///< Top, left, height and width.
};
Distortion distortion(const Augment& augment, uint64_t augmentation, int height, int width);

}  // namespace consilium::study
