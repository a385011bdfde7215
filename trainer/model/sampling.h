#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <vector>

#include "trainer/model/job.h"

/// What a fit sees, and in which order. An image's changes and its place in an epoch depend on the seed, the
/// image, the epoch and the copy, never on the fold or the member. So fits can share frozen features, and all
/// of them pass through an epoch's features in the same direction.
namespace consilium::trainer {

struct View {
  int image = 0;
  uint64_t change = 0;  ///< Names the augmentation. 0: the image as it is.
  auto operator<=>(const View&) const = default;
};

struct Draw {
  uint64_t order = 0;
  View view;
  auto operator<=>(const Draw&) const = default;
};

int classes_of(const Job& job, const Fit& fit);
int label_of(const Job& job, const Fit& fit, int image);

/// How often each class is drawn in an epoch.
std::vector<int64_t> class_draws(const Job& job, const Fit& fit);
int steps_per_epoch(const Job& job, const Fit& fit);

/// A neural fit's training views in the member's epoch `epoch`, counted from 0, in their order.
std::vector<Draw> epoch_draws(const Job& job, const Fit& fit, int epoch);

bool changes_nothing(const Augment& augment);
/// Whether every epoch has the same views.
bool repeats_views(const Augment& augment);

/// View::change of the views that a prediction averages: the plain one, then `extra` augmented ones.
/// They are the same for every image, so a new image needs no key.
std::vector<uint64_t> test_changes(uint64_t seed, int extra);

struct Distortion {
  /// The pixel (x, y) shows the image at (map[0] x + map[1] y + map[2], map[3] x + map[4] y + map[5]).
  std::array<float, 6> map{1, 0, 0, 0, 1, 0};
  float brightness = 0;
};
Distortion distortion(const Augment& augment, uint64_t change, int height, int width);

}  // namespace consilium::trainer
