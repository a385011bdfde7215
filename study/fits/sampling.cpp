#include "study/fits/sampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/random.h"

namespace consilium::study {
namespace {

std::vector<std::vector<int>> images_by_class(const Job& job, const Fit& fit) {
  std::vector<std::vector<int>> classes(classes_of(job, fit));
  for (const int image : job.folds[fit.fold].train) classes[label_of(job, fit, image)].push_back(image);
  return classes;
}

}  // namespace

int classes_of(const Job& job, const Fit& fit) { return fit.positive < 0 ? job.classes : 2; }

int label_of(const Job& job, const Fit& fit, int image) {
  return fit.positive < 0 ? job.labels[image] : job.labels[image] == fit.positive;
}

std::vector<int64_t> class_draws(const Job& job, const Fit& fit) {
  const Recipe& recipe = fit.neural->recipe;
  std::vector<int64_t> counts(classes_of(job, fit));
  for (const int image : job.folds[fit.fold].train)
    counts[label_of(job, fit, image)] += 1 + recipe.augment.copies;
  if (recipe.oversample)
    std::ranges::replace_if(counts, [](int64_t n) { return n > 0; }, std::ranges::max(counts));
  return counts;
}

int steps_per_epoch(const Job& job, const Fit& fit) {
  const auto counts = class_draws(job, fit);
  const int batch = fit.neural->recipe.batch;
  return (std::reduce(counts.begin(), counts.end()) + batch - 1) / batch;
}

bool changes_nothing(const Augment& augment) {
  return augment == Augment{.fill = augment.fill, .copies = augment.copies};
}

bool repeats_examples(const Augment& augment) { return augment.copies > 0 || changes_nothing(augment); }

std::vector<Draw> epoch_draws(const Job& job, const Fit& fit, int epoch) {
  const Augment& augment = fit.neural->recipe.augment;
  const bool plain = changes_nothing(augment);
  const int draw_epoch = repeats_examples(augment) ? -1 : epoch;
  const Key order = Key(fit.seed).with("order").with(epoch),
            augmentation = Key(fit.seed).with("augment").with(draw_epoch);
  const Key extra = Key(fit.seed).with("oversample").with(draw_epoch);

  const auto counts = class_draws(job, fit);
  auto classes = images_by_class(job, fit);
  std::vector<Draw> draws;
  for (size_t label = 0; label < classes.size(); ++label) {
    auto& images = classes[label];
    // Oversampling goes round the class in this order, so folds repeat much the same images.
    if (fit.neural->recipe.oversample) {
      std::ranges::stable_sort(images, {},
                               [&](int image) { return extra.with(job.image_keys[image]).bits(); });
    }
    for (int64_t i = 0; i < counts[label]; ++i) {
      const int image = images[i % images.size()], copy = i / images.size();
      const uint64_t key = job.image_keys[image];
      const bool as_it_is = plain || (augment.copies > 0 && copy == 0);
      draws.push_back({order.with(key).with(copy).bits(),
                       {image, as_it_is ? 0 : augmentation.with(key).with(copy).bits() | 1}});
    }
  }
  std::ranges::sort(draws);
  return draws;
}

std::vector<uint64_t> test_augmentations(uint64_t seed, int extra) {
  std::vector<uint64_t> augmentations{0};
  for (int example = 0; example < extra; ++example)
    augmentations.push_back(Key(seed).with("test").with(example).bits() | 1);
  return augmentations;
}

Distortion distortion(const Augment& augment, uint64_t augmentation, int height, int width) {
  if (augmentation == 0) return {};
  const auto within = [&](std::string_view what, double range) {
    return (2 * Key(augmentation).with(what).uniform() - 1) * range;
  };
  constexpr double degree = std::numbers::pi / 180;
  const double angle = within("rotate", augment.rotate * degree),
               shear = within("shear", augment.shear * degree);
  const double cropped = std::abs(within("crop", augment.crop));
  const double scale_x =
      (1 + within("zoom x", augment.zoom)) * (1 - cropped) * (within("hflip", augment.hflip) < 0 ? -1 : 1);
  const double scale_y =
      (1 + within("zoom y", augment.zoom)) * (1 - cropped) * (within("vflip", augment.vflip) < 0 ? -1 : 1);
  const double shift_x = (within("shift x", augment.shift) + within("crop x", cropped / 2)) * width;
  const double shift_y = (within("shift y", augment.shift) + within("crop y", cropped / 2)) * height;

  const double a = std::cos(angle) * scale_x, b = -std::sin(angle + shear) * scale_y;
  const double c = std::sin(angle) * scale_x, d = std::cos(angle + shear) * scale_y;
  const double x = (width - 1) / 2.0, y = (height - 1) / 2.0;
  const std::array<double, 6> map{a, b, x + shift_x - a * x - b * y, c, d, y + shift_y - c * x - d * y};
  Distortion result{.brightness = static_cast<float>(within("brightness", augment.brightness))};
  std::ranges::copy(map, result.map.begin());
  return result;
}

}  // namespace consilium::study
