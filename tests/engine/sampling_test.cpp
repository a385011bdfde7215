#include "trainer/model/sampling.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/engine/jobs.h"
#include "trainer/model/learning_rate.h"
#include "trainer/model/view_lists.h"

namespace consilium::trainer {
namespace {

Job job_with(const Recipe& recipe) {
  Job job = job_of(300, 5);
  add_member(job, {"resnet18"}, "backbone", recipe);
  return job;
}

std::multiset<View> views_of(const std::vector<Draw>& draws) {
  std::multiset<View> views;
  for (const Draw& draw : draws) views.insert(draw.view);
  return views;
}

TEST(Sampling, AnEpochHoldsEachTrainingImageOnceInANewOrderWithNewChanges) {
  const Job job = job_with({.epochs = 2, .augment = {.rotate = 10}});
  const auto first = epoch_draws(job, job.fits[0], 0), second = epoch_draws(job, job.fits[0], 1);
  std::vector<int> images;
  for (const View& view : views_of(first)) {
    images.push_back(view.image);
    EXPECT_FALSE(views_of(second).contains(view));
  }
  EXPECT_EQ(images, job.folds[0].train);
  EXPECT_FALSE(std::ranges::equal(first, second,
                                  [](const Draw& a, const Draw& b) { return a.view.image == b.view.image; }));
}

TEST(Sampling, OversamplingEvensTheClassesWithTrainingImagesOnly) {
  Job job = job_with({.oversample = true, .augment = {.hflip = true}});
  for (const int positive : {-1, 2}) {
    Fit fit = job.fits[1];
    fit.positive = positive;
    std::vector<int64_t> counts(classes_of(job, fit));
    std::set<int> images;
    for (const Draw& draw : epoch_draws(job, fit, 0)) {
      ++counts[label_of(job, fit, draw.view.image)];
      images.insert(draw.view.image);
    }
    EXPECT_EQ(counts, class_draws(job, fit));
    EXPECT_EQ(std::ranges::min(counts), std::ranges::max(counts));
    EXPECT_TRUE(std::ranges::equal(images, job.folds[1].train));
  }
}

TEST(Sampling, FixedCopiesAreTheSameInEveryEpoch) {
  const Job job = job_with({.epochs = 3, .oversample = true, .augment = {.shift = 0.1, .copies = 4}});
  const auto views = views_of(epoch_draws(job, job.fits[0], 0));
  EXPECT_EQ(views, views_of(epoch_draws(job, job.fits[0], 2)));
  EXPECT_EQ(std::ranges::count(views, 0, &View::change), job.folds[0].train.size());
}

TEST(Sampling, EveryFoldPassesThroughTheSharedListInOneDirection) {
  const Job job = job_with({.oversample = true, .augment = {.rotate = 10}});
  const auto shared = training_views(job, find_fronts(job).all.at(0), job.fits[0], 0);
  size_t drawn = 0;
  for (const Fit& fit : job.fits) {
    auto place = shared.begin();
    for (const Draw& draw : epoch_draws(job, fit, 0)) {
      place = std::find(place, shared.end(), draw.view);
      ASSERT_NE(place, shared.end());
      ++drawn;
    }
  }
  EXPECT_LT(shared.size(), drawn / 3);
}

TEST(Sampling, DistortionsFillTheirStatedRanges) {
  double turn = 0, shift = 0;
  int flips = 0;
  for (uint64_t change = 1; change <= 400; ++change) {
    const auto turned = distortion({.rotate = 30}, change, 51, 101).map;
    turn = std::max<double>(turn, std::abs(std::atan2(turned[3], turned[0])) * 180 / M_PI);
    EXPECT_NEAR(turned[0] * 50 + turned[1] * 25 + turned[2], 50, 1e-3);
    shift = std::max<double>(shift, std::abs(distortion({.shift = 0.2}, change, 51, 100).map[2]));
    flips += distortion({.hflip = true}, change, 51, 100).map[0] < 0;
    const auto cropped = distortion({.crop = 0.3}, change, 100, 100).map;
    EXPECT_TRUE(cropped[2] >= -0.5 && cropped[0] * 99 + cropped[2] <= 99.5 && cropped[0] >= 0.7);
  }
  EXPECT_NEAR(turn, 29.75, 0.25);
  EXPECT_NEAR(shift, 19.8, 0.2);
  EXPECT_NEAR(flips, 200, 40);
}

TEST(LearningRate, CosineStartsAgainWithEachCycle) {
  const Recipe recipe{.epochs = 30, .lr = 1e-3F, .schedule = "cosine", .cycles = 3};
  for (int step = 0; step < 30 * 7; ++step) {
    EXPECT_NEAR(learning_rate(recipe, step / 7, step % 7, 7),
                0.5e-3 * (std::cos(M_PI * (step % 70) / 70) + 1), 1e-9);
  }
  EXPECT_NEAR(learning_rate({.epochs = 5, .lr = 1, .lr_decay = 0.5}, 3, 2, 7), 0.125, 1e-9);
}

}  // namespace
}  // namespace consilium::trainer
