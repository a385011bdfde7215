#include "trainer/model/view_lists.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace consilium::trainer {

std::vector<View> training_views(const Job& job, const Front& front, const Fit& fit, int epoch) {
  std::set<std::tuple<int, int, bool>> samplings;
  std::vector<Draw> draws;
  for (const int index : front.fits) {
    const Fit& other = job.fits[index];
    const Recipe& recipe = other.neural->recipe;
    if (other.seed != fit.seed || recipe.augment != fit.neural->recipe.augment) continue;
    const bool trains_then = recipe.first_epoch <= epoch && epoch < recipe.first_epoch + recipe.epochs;
    if (!trains_then && !repeats_views(recipe.augment)) continue;
    if (!samplings.emplace(other.fold, other.positive, recipe.oversample).second) continue;
    std::vector<Draw> merged;
    std::ranges::set_union(draws, epoch_draws(job, other, epoch), std::back_inserter(merged));
    draws = std::move(merged);
  }
  std::vector<View> views(draws.size());
  std::ranges::transform(draws, views.begin(), &Draw::view);
  return views;
}

std::vector<uint64_t> evaluation_order(const Job& job) {
  std::vector<uint64_t> order(job.labels.size(), 2);
  for (const FoldRows& fold : job.folds) {
    for (const int image : fold.test) order[image] = std::min<uint64_t>(order[image], 1);
    for (const int image : fold.validation) order[image] = 0;
  }
  for (size_t image = 0; image < order.size(); ++image) order[image] = order[image] << 32 | image;
  return order;
}

std::vector<View> evaluation_views(const Job& job, const Front& front, uint64_t change) {
  std::set<int> folds;
  for (const int fit : front.fits) folds.insert(job.fits[fit].fold);
  std::vector<bool> used(job.labels.size());
  for (const int fold : folds) {
    for (const auto* rows : {&job.folds[fold].train, &job.folds[fold].validation, &job.folds[fold].test}) {
      for (const int image : *rows) used[image] = true;
    }
  }
  std::vector<View> views;
  for (size_t image = 0; image < used.size(); ++image) {
    if (used[image]) views.push_back({static_cast<int>(image), change});
  }
  const auto order = evaluation_order(job);
  std::ranges::sort(views, {}, [&](const View& view) { return order[view.image]; });
  return views;
}

}  // namespace consilium::trainer
