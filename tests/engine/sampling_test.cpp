#include "study/fits/sampling.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "study/fits/example_lists.h"
#include "study/fits/learning_rate.h"
#include "tests/engine/jobs.h"

namespace consilium::trainer {
namespace {

study::Job job_with(const study::Recipe& recipe) {
  study::Job job = job_of(300, 5);
  add_member(job, {"resnet18"}, "backbone", recipe);
  return job;
}

std::multiset<study::Example> examples_of(const std::vector<study::Draw>& draws) {
  std::multiset<study::Example> examples;
  for (const study::Draw& draw : draws) examples.insert(draw.example);
  return examples;
}

TEST(Sampling, AnEpochHoldsEachTrainingImageOnceInANewOrderWithNewChanges) {
  const study::Job job = job_with({.epochs = 2, .augment = {.rotate = 10}});
  const auto first = study::epoch_draws(job, job.fits[0], 0),
             second = study::epoch_draws(job, job.fits[0], 1);
  std::vector<int> images;
  for (const study::Example& example : examples_of(first)) {
    images.push_back(example.image);
    EXPECT_FALSE(examples_of(second).contains(example));
  }
  EXPECT_EQ(images, job.folds[0].train);
  EXPECT_FALSE(std::ranges::equal(first, second, [](const study::Draw& a, const study::Draw& b) {
    return a.example.image == b.example.image;
  }));
}

TEST(Sampling, OversamplingEvensTheClassesWithTrainingImagesOnly) {
  study::Job job = job_with({.oversample = true, .augment = {.hflip = true}});
  for (const int positive : {-1, 2}) {
    study::Fit fit = job.fits[1];
    fit.positive = positive;
    std::vector<int64_t> counts(study::width_of(job, fit));
    std::set<int> images;
    for (const study::Draw& draw : study::epoch_draws(job, fit, 0)) {
      ++counts[study::targets_of(job, fit, {&draw.example.image, 1}).class_indices()[0]];
      images.insert(draw.example.image);
    }
    EXPECT_EQ(counts[0] * std::ssize(counts), study::draws_per_epoch(job, fit));
    EXPECT_EQ(std::ranges::min(counts), std::ranges::max(counts));
    EXPECT_TRUE(std::ranges::equal(images, job.folds[1].train));
  }
}

TEST(Sampling, FindingsAreDrawnAsClassesAreButNotOversampled) {
  const study::Job classes = job_with({.augment = {.shift = 0.1, .copies = 2}});
  study::Job findings = classes;
  findings.targets = targets::Targets::of_findings(2, std::vector(600, 1.F), std::vector<uint8_t>(600, 1));
  study::Fit fit = classes.fits[0];
  EXPECT_EQ(study::epoch_draws(findings, fit, 0), study::epoch_draws(classes, fit, 0));
  EXPECT_EQ(study::loss_weights(findings, fit), std::vector(2, 1.F));
  fit.neural->recipe.oversample = true;
  EXPECT_THROW(study::epoch_draws(findings, fit, 0), InputError);
}

TEST(Sampling, FixedCopiesAreTheSameInEveryEpoch) {
  const study::Job job = job_with({.epochs = 3, .oversample = true, .augment = {.shift = 0.1, .copies = 4}});
  const auto examples = examples_of(study::epoch_draws(job, job.fits[0], 0));
  EXPECT_EQ(examples, examples_of(study::epoch_draws(job, job.fits[0], 2)));
  EXPECT_EQ(std::ranges::count(examples, 0, &study::Example::augmentation), job.folds[0].train.size());
}

TEST(Sampling, EveryFoldPassesThroughTheSharedListInOneDirection) {
  const study::Job job = job_with({.oversample = true, .augment = {.rotate = 10}});
  const auto shared =
      study::training_examples(job, study::find_frozen_prefixes(job).all.at(0), job.fits[0], 0);
  size_t drawn = 0;
  for (const study::Fit& fit : job.fits) {
    auto place = shared.begin();
    for (const study::Draw& draw : study::epoch_draws(job, fit, 0)) {
      place = std::find(place, shared.end(), draw.example);
      ASSERT_NE(place, shared.end());
      ++drawn;
    }
  }
  EXPECT_LT(shared.size(), drawn / 3);
}

TEST(Sampling, DistortionsFillTheirStatedRanges) {
  double turn = 0, shift = 0;
  int flips = 0;
  for (uint64_t augmentation = 1; augmentation <= 400; ++augmentation) {
    const auto turned = study::distortion({.rotate = 30}, augmentation, 51, 101).map;
    turn = std::max<double>(turn, std::abs(std::atan2(turned[3], turned[0])) * 180 / M_PI);
    EXPECT_NEAR(turned[0] * 50 + turned[1] * 25 + turned[2], 50, 1e-3);
    shift =
        std::max<double>(shift, std::abs(study::distortion({.shift = 0.2}, augmentation, 51, 100).map[2]));
    flips += study::distortion({.hflip = true}, augmentation, 51, 100).map[0] < 0;
    const auto cropped = study::distortion({.crop = 0.3}, augmentation, 100, 100).map;
    EXPECT_TRUE(cropped[2] >= -0.5 && cropped[0] * 99 + cropped[2] <= 99.5 && cropped[0] >= 0.7);
  }
  EXPECT_NEAR(turn, 29.75, 0.25);
  EXPECT_NEAR(shift, 19.8, 0.2);
  EXPECT_NEAR(flips, 200, 40);
}

TEST(LearningRate, CosineStartsAgainWithEachCycle) {
  const study::Recipe recipe{.epochs = 30, .lr = 1e-3F, .schedule = "cosine", .cycles = 3};
  for (int step = 0; step < 30 * 7; ++step) {
    EXPECT_NEAR(study::learning_rate(recipe, step / 7, step % 7, 7),
                0.5e-3 * (std::cos(M_PI * (step % 70) / 70) + 1), 1e-9);
  }
  EXPECT_NEAR(study::learning_rate({.epochs = 5, .lr = 1, .lr_decay = 0.5}, 3, 2, 7), 0.125, 1e-9);
}

}  // namespace
}  // namespace consilium::trainer
