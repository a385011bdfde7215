#include "ensemble/tested.h"

#include <algorithm>

namespace consilium::ensemble {
namespace {

bool has_both(const targets::Targets& truth, std::span<const int> images, int finding) {
  const auto any = [&](bool positive) {
    return std::ranges::any_of(images, [&](int image) {
      return truth.is_known(image, finding) && (truth.value(image, finding) > 0.5) == positive;
    });
  };
  return any(true) && any(false);
}

}  // namespace

Tested::Tested(const statistics::Predictions& predictions)
    : times(predictions.images.size()), patient(times) {
  for (const statistics::Fold& fold : predictions.folds)
    for (const int image : fold.test) ++times[image];
  for (int image = 0; image < times.size(); ++image)
    if (times[image] > 0) images.push_back(image);
  // Numbered in the order of their names, so that the resamples do not depend on the order of rows.
  const auto name = [&](int index) {
    const statistics::ImageRecord& image = predictions.images[index];
    return std::pair<bool, std::string_view>(image.group.empty(),
                                             image.group.empty() ? image.id : image.group);
  };
  std::vector<int> sorted = images;
  std::ranges::sort(sorted, {}, name);
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (i == 0 || name(sorted[i]) != name(sorted[i - 1])) ++patients;
    patient[sorted[i]] = patients - 1;
  }
}

std::vector<FindingCount> count_findings(const statistics::Predictions& predictions, const Tested& tested,
                                         std::span<const int> images) {
  const targets::Targets& truth = predictions.targets;
  std::vector<FindingCount> counts(truth.width());
  std::vector<bool> seen(2 * counts.size() * tested.patients);
  for (const int image : images) {
    for (int k = 0; k < truth.width(); ++k) {
      if (!truth.is_known(image, k)) continue;
      const int positive = truth.value(image, k) > 0.5 ? 1 : 0;
      ++counts[k].known;
      counts[k].positives += positive;
      auto was_seen = seen[2 * (tested.patient[image] * counts.size() + k) + positive];
      if (!was_seen) ++(positive != 0 ? counts[k].positive_patients : counts[k].negative_patients);
      was_seen = true;
    }
  }
  for (int k = 0; k < truth.width(); ++k)
    counts[k].too_few = !std::ranges::all_of(
        predictions.folds, [&](const statistics::Fold& fold) { return has_both(truth, fold.test, k); });
  return counts;
}

}  // namespace consilium::ensemble
