#include "inference/trained.h"

#include <algorithm>
#include <format>

#include "base/damaged.h"
#include "base/shared_files.h"
#include "inference/bundle.h"

namespace consilium::inference {
namespace {

std::vector<int> chosen_folds(std::optional<int> fold, int count) {
  if (fold && (*fold < 0 || *fold >= count))
    throw InputError(std::format("there is no fold {}: this run's folds are 0 to {}", *fold, count - 1));
  std::vector<int> folds;
  for (int k = 0; k < count; ++k)
    if (fold.value_or(k) == k) folds.push_back(k);
  return folds;
}

std::vector<Part> needed_parts(const Trained& trained) {
  std::vector<Part> parts;
  for (const int fold : trained.folds) {
    for (const std::string& name : ensemble::needed_members(trained.fitted, trained.choice.model, fold)) {
      const run::SavedModel& saved = trained.manifest.model(name);
      parts.push_back({saved, fold, trained.folder / saved.files.at(fold)});
    }
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.saved.name; });
  return parts;
}

}  // namespace

statistics::Calibration Trained::calibration() const {
  return ensemble::calibration_of(fitted.model(choice.model), choice.fold);
}

bool Trained::needs_lungs() const {
  return std::ranges::any_of(parts, [](const Part& part) { return part.saved.preprocess.lungs; });
}

Trained open_trained(const fs::path& folder, Choice choice, Log log) {
  Trained trained{folder, run::read_manifest(folder), ensemble::read_fitted(folder)};
  if (trained.manifest.classes != trained.fitted.classes || trained.manifest.folds != trained.fitted.folds)
    throw Damaged(std::format("{} is damaged: its classes or folds are not those of {}{}",
                              (folder / run::manifest_file).string(), ensemble::fitted_file, damage_remedy));
  const std::optional<Choice> bundled = bundled_choice(folder);
  if (choice.model.empty()) choice.model = bundled ? bundled->model : std::string(statistics::final_name);
  if (bundled && !choice.fold) choice.fold = bundled->fold;
  if (trained.fitted.model(choice.model).role == statistics::Role::auxiliary)
    throw InputError("'" + choice.model +
                     "' only tells one class from the rest; name a model that builds on it");
  trained.choice = choice;
  trained.log = std::move(log);
  trained.folds = chosen_folds(choice.fold, trained.manifest.folds);
  trained.parts = needed_parts(trained);
  for (const Part& part : trained.parts) {
    if (exists_now(part.file)) continue;
    const std::string remedy = bundled
                                   ? "it is a bundle of '" + bundled->model + "'; export again from the run"
                                   : part.file.string() + " is missing; run the study again to restore it";
    throw InputError(
        std::format("{} lacks fold {} of '{}': {}", folder.string(), part.fold, part.saved.name, remedy));
  }
  return trained;
}

}  // namespace consilium::inference
