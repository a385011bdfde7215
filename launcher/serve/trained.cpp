#include "launcher/serve/trained.h"

#include <algorithm>
#include <format>

#include "base/error.h"
#include "launcher/serve/bundle.h"

namespace consilium::launcher {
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
      const SavedModel& saved = trained.manifest.model(name);
      parts.push_back({saved, fold, trained.folder / saved.files.at(fold)});
    }
  }
  std::ranges::stable_sort(parts, {}, [](const Part& part) { return part.saved.name; });
  return parts;
}

}  // namespace

void add_model_options(po::options_description& options, Choice& into) {
  auto add = options.add_options();
  add("model", po::value(&into.model)->value_name("NAME"), "a member or an ensemble; default: final");
  add("fold", po::value<int>()->value_name("K")->notifier([&into](int fold) { into.fold = fold; }),
      "one fold's model, from 0; default: the mean of all folds");
}

void add_device_options(po::options_description& options, Choice& into) {
  auto add = options.add_options();
  add("device", one_of(into.device, "device", {"auto", "cpu", "cuda"}), "auto, cpu or cuda");
  add("precision", one_of(into.precision, "precision", {"auto", "bf16", "fp32"}),
      "bf16 or fp32; default: the run's, if the hardware has it");
}

ensemble::Calibration Trained::calibration() const {
  return ensemble::calibration_of(fitted.model(choice.model), choice.fold);
}

Trained open_trained(const fs::path& folder, Choice choice) {
  Trained trained{folder, read_manifest(folder), ensemble::read_fitted(folder)};
  const std::optional<Choice> bundled = bundled_choice(folder);
  if (choice.model.empty()) choice.model = bundled ? bundled->model : std::string(ensemble::final_name);
  if (bundled && !choice.fold) choice.fold = bundled->fold;
  if (trained.fitted.model(choice.model).role == ensemble::Role::auxiliary)
    throw InputError("'" + choice.model +
                     "' only tells one class from the rest; name a model that builds on it");
  trained.choice = choice;
  trained.folds = chosen_folds(choice.fold, trained.manifest.folds);
  trained.parts = needed_parts(trained);
  for (const Part& part : trained.parts) {
    if (fs::exists(part.file)) continue;
    const std::string remedy = bundled
                                   ? "it is a bundle of '" + bundled->model + "'; export again from the run"
                                   : part.file.string() + " is missing; run the study again to restore it";
    throw InputError(
        std::format("{} lacks fold {} of '{}': {}", folder.string(), part.fold, part.saved.name, remedy));
  }
  return trained;
}

}  // namespace consilium::launcher
