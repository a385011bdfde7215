#include "study/fits/example_lists.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace consilium::study {

std::vector<Example> training_examples(const Job& job, const FrozenPrefix& frozen_prefix, const Fit& fit,
                                       int epoch) {
  std::set<std::tuple<int, int, bool>> samplings;
  std::vector<Draw> draws;
  for (const int index : frozen_prefix.fits) {
    const Fit& other = job.fits[index];
    const Recipe& recipe = other.neural->recipe;
    if (other.seed != fit.seed || recipe.augment != fit.neural->recipe.augment) continue;
    const bool trains_then = recipe.first_epoch <= epoch && epoch < recipe.first_epoch + recipe.epochs;
    if (!trains_then && !repeats_examples(recipe.augment)) continue;
    if (!samplings.emplace(other.fold, other.positive, recipe.oversample).second) continue;
    std::vector<Draw> merged;
    std::ranges::set_union(draws, epoch_draws(job, other, epoch), std::back_inserter(merged));
    draws = std::move(merged);
  }
  std::vector<Example> examples(draws.size());
  std::ranges::transform(draws, examples.begin(), &Draw::example);
  return examples;
}

std::vector<uint64_t> evaluation_order(const Job& job) {
  std::vector<uint64_t> order(job.targets.size(), 2);
  for (const FoldRows& fold : job.folds) {
    for (const int image : fold.test) order[image] = std::min<uint64_t>(order[image], 1);
    for (const int image : fold.validation) order[image] = 0;
  }
  for (size_t image = 0; image < order.size(); ++image) order[image] = order[image] << 32 | image;
  return order;
}

std::vector<Example> evaluation_examples(const Job& job, const FrozenPrefix& frozen_prefix,
                                         uint64_t augmentation) {
  std::set<int> folds;
  for (const int fit : frozen_prefix.fits) folds.insert(job.fits[fit].fold);
  std::vector<bool> used(job.targets.size());
  for (const int fold : folds) {
    for (const auto* rows : {&job.folds[fold].train, &job.folds[fold].validation, &job.folds[fold].test}) {
      for (const int image : *rows) used[image] = true;
    }
  }
  std::vector<Example> examples;
  for (size_t image = 0; image < used.size(); ++image) {
    if (used[image]) examples.push_back({static_cast<int>(image), augmentation});
  }
  const auto order = evaluation_order(job);
  std::ranges::sort(examples, {}, [&](const Example& example) { return order[example.image]; });
  return examples;
}

}  // namespace consilium::study
