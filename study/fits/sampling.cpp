#include "study/fits/sampling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/random.h"

namespace consilium::study {
namespace {

/// Training images that an epoch goes round until it has `draws` of them.
struct Stratum {
  std::vector<int> images;
  int64_t draws = 0;
};

std::vector<Stratum> class_strata(const Job& job, const Fit& fit) {
  const Recipe& recipe = fit.neural->recipe;
  const std::vector<int>& images = job.folds[fit.fold].train;
  const std::vector<int> classes = targets_of(job, fit, images).class_indices();
  std::vector<Stratum> strata(width_of(job, fit));
  for (size_t i = 0; i < images.size(); ++i) {
    strata[classes[i]].images.push_back(images[i]);
    strata[classes[i]].draws += 1 + recipe.augment.copies;
  }
  const int64_t most = std::ranges::max_element(strata, {}, &Stratum::draws)->draws;
  for (Stratum& stratum : strata)
    if (recipe.oversample && stratum.draws > 0) stratum.draws = most;
  return strata;
}

std::vector<Stratum> strata_of(const Job& job, const Fit& fit) {
  if (fit.neural->recipe.oversample) return class_strata(job, fit);
  const std::vector<int>& images = job.folds[fit.fold].train;
  return {{images, std::ssize(images) * (1 + fit.neural->recipe.augment.copies)}};
}

/// Each finding's negatives over its positives in training. One more of each keeps it finite.
std::vector<double> odds_against(const Job& job, const Fit& fit) {
  const int width = job.targets.width();
  std::vector<double> positives(width, 1), negatives(width, 1);
  for (const int image : job.folds[fit.fold].train) {
    for (int finding = 0; finding < width; ++finding) {
      if (!job.targets.is_known(image, finding)) continue;
      positives[finding] += job.targets.value(image, finding);
      negatives[finding] += 1 - job.targets.value(image, finding);
    }
  }
  std::ranges::transform(negatives, positives, negatives.begin(), std::divides());
  return negatives;
}

/// Top, left, height and width. Its shares of the two sides differ by a factor of at most 3.
std::array<int, 4> erased_box(Key key, double most, int height, int width) {
  const double area = key.with("area").uniform() * most,
               aspect = std::pow(3, 2 * key.with("aspect").uniform() - 1);
  const int rows = static_cast<int>(std::min(std::sqrt(area * aspect), 1.0) * height);
  const int columns = static_cast<int>(std::min(std::sqrt(area / aspect), 1.0) * width);
  return {static_cast<int>(key.with("top").below(height - rows + 1)),
          static_cast<int>(key.with("left").below(width - columns + 1)), rows, columns};
}

}  // namespace

targets::Targets targets_of(const Job& job, const Fit& fit, std::span<const int> images) {
  const targets::Targets all = job.targets.select(images);
  return fit.positive < 0 ? all : all.one_against_rest(fit.positive);
}

int width_of(const Job& job, const Fit& fit) { return targets_of(job, fit, {}).width(); }

std::vector<float> loss_weights(const Job& job, const Fit& fit) {
  std::vector<float> weights(width_of(job, fit), 1);
  if (!fit.neural->recipe.class_weights) return weights;
  if (job.targets.link() == targets::Link::sigmoid) {
    // The whole ratio would let a few images of a rare finding drown the gradient of the layers that all
    // share.
    std::ranges::transform(odds_against(job, fit), weights.begin(),
                           [](double odds) { return std::sqrt(odds); });
    return weights;
  }
  const double even = static_cast<double>(draws_per_epoch(job, fit)) / weights.size();
  std::ranges::transform(class_strata(job, fit), weights.begin(),
                         [&](const Stratum& stratum) { return even / std::max<int64_t>(stratum.draws, 1); });
  return weights;
}

std::vector<float> prior_logits(const Job& job, const Fit& fit) {
  std::vector<float> logits = loss_weights(job, fit);
  std::ranges::transform(logits, odds_against(job, fit), logits.begin(),
                         [](float weight, double odds) { return std::log(weight / odds); });
  return logits;
}

std::vector<float> image_weights(const Job& job, const Fit& fit) {
  if (fit.neural->recipe.balance == "none") return {};
  const std::vector<int>& images = job.folds[fit.fold].train;
  const std::vector<int> classes = targets_of(job, fit, images).class_indices();
  std::map<int, double> of_source;
  std::map<int, std::map<int, double>> of_class;
  for (size_t i = 0; i < images.size(); ++i) {
    ++of_source[job.sources.at(images[i])];
    ++of_class[job.sources[images[i]]][classes[i]];
  }
  std::vector<float> weights(job.targets.size());
  for (size_t i = 0; i < images.size(); ++i) {
    const int source = job.sources[images[i]];
    weights[images[i]] = of_source[source] / of_class[source].size() / of_class[source][classes[i]];
  }
  return weights;
}

int64_t draws_per_epoch(const Job& job, const Fit& fit) {
  int64_t draws = 0;
  for (const Stratum& stratum : strata_of(job, fit)) draws += stratum.draws;
  return draws;
}

int steps_per_epoch(const Job& job, const Fit& fit) {
  const int batch = fit.neural->recipe.batch;
  return (draws_per_epoch(job, fit) + batch - 1) / batch;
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

  std::vector<Draw> draws;
  for (auto& [images, count] : strata_of(job, fit)) {
    // Oversampling goes round the class in this order, so folds repeat much the same images.
    if (fit.neural->recipe.oversample) {
      std::ranges::stable_sort(images, {},
                               [&](int image) { return extra.with(job.image_keys[image]).bits(); });
    }
    for (int64_t i = 0; i < count; ++i) {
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
  result.gamma = std::exp(within("gamma", std::log1p(augment.gamma)));
  result.contrast = 1 + within("contrast", augment.contrast);
  result.noise = std::abs(within("noise", augment.noise));
  result.noise_key = Key(augmentation).with("noise values").bits();
  result.erased = erased_box(Key(augmentation).with("erase"), augment.erase, height, width);
  return result;
}

}  // namespace consilium::study
