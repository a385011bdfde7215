#include <algorithm>
#include <format>
#include <map>
#include <unordered_map>

#include "base/csv.h"
#include "ensemble/fitted.h"
#include "ensemble/prediction_files.h"

namespace consilium::ensemble {
namespace {

// Takes the images' groups from a table, and with `keep` also its other columns.
void join_images(const fs::path& path, bool keep, statistics::Predictions& predictions) {
  if (!fs::exists(path)) return;
  CsvReader csv(path);
  const auto id = csv.find("id"), group = csv.find("group");
  if (!id || !group) return;
  std::vector<size_t> kept;
  for (size_t c = 0; keep && c < csv.header().size(); ++c) {
    if (c == id || c == group || std::ranges::count(predictions.columns, csv.header()[c]) > 0) continue;
    kept.push_back(c);
    predictions.columns.push_back(csv.header()[c]);
  }
  std::unordered_map<std::string_view, statistics::ImageRecord*> images;
  for (statistics::ImageRecord& image : predictions.images) {
    image.values.resize(predictions.columns.size());
    images[image.id] = &image;
  }
  while (csv.next()) {
    const auto found = images.find(csv[*id]);
    if (found == images.end()) continue;
    statistics::ImageRecord& image = *found->second;
    image.group = csv[*group];
    std::ranges::transform(kept, image.values.end() - kept.size(),
                           [&](size_t c) { return std::string(csv[c]); });
  }
}

void add_auxiliary(const fs::path& path, statistics::Predictions& predictions) {
  if (!fs::exists(path)) return;
  CsvReader csv(path);
  const size_t model = csv.column("model"), fold = csv.column("fold"), id = csv.column("id"),
               target = csv.column("target"), p = csv.column("p");
  std::vector<statistics::Model> models;
  std::map<std::array<std::string, 3>, double> scores;
  while (csv.next()) {
    const int label = std::ranges::find(predictions.classes, csv[target]) - predictions.classes.begin();
    if (label == predictions.classes.size()) throw csv.error("the target is none of the classes");
    if (std::ranges::count(models, csv[model], &statistics::Model::name) == 0)
      models.push_back({std::string(csv[model]), statistics::Role::auxiliary, {}, label});
    scores[{std::string(csv[model]), std::string(csv[fold]), std::string(csv[id])}] = csv.number(p);
  }
  for (statistics::Model& auxiliary : models) {
    for (const statistics::Fold& part : predictions.folds) {
      const auto rows_of = [&](const std::vector<int>& images) {
        statistics::Probabilities rows;
        for (const int image : images) {
          const auto found = scores.find({auxiliary.name, part.name, predictions.images[image].id});
          if (found == scores.end())
            throw InputError(std::format("{}: model '{}' has no row for image '{}' in fold {}", path.string(),
                                         auxiliary.name, predictions.images[image].id, part.name));
          rows.insert(rows.end(), {1 - found->second, found->second});
        }
        return rows;
      };
      auxiliary.folds.push_back({rows_of(part.validation), rows_of(part.test)});
    }
    predictions.models.push_back(std::move(auxiliary));
  }
}

void restore_roles(const Fitted& fitted, Saved& saved) {
  for (statistics::Model& model : saved.predictions.models) {
    const auto found = std::ranges::find(fitted.models, model.name, &FittedModel::name);
    if (found == fitted.models.end()) continue;
    if (found->role != statistics::Role::auxiliary) model.role = found->role;
    model.repeats = found->repeats;
  }
  std::erase_if(saved.predictions.models,
                [](const statistics::Model& model) { return model.role == statistics::Role::ensemble; });
  saved.ensembles = fitted.specs;
  saved.options = fitted.options;
}

void set_aside_final(Saved& saved) {
  auto& models = saved.predictions.models;
  const auto given = std::ranges::find(models, statistics::final_name, &statistics::Model::name);
  if (given == models.end()) return;
  if (saved.predictions.names_with(statistics::Role::member).size() == 1) {
    given->name += "-given";
    return;
  }
  models.erase(given);
  saved.notes.emplace_back("The table's own 'final' was left out and made again from the other models.");
}

}  // namespace

Saved read_saved(const fs::path& folder_or_file, std::optional<targets::Link> link) {
  const fs::path file = fs::is_directory(folder_or_file) ? folder_or_file / predictions_file : folder_or_file;
  if (file != folder_or_file && !fs::exists(file))
    throw InputError(folder_or_file.string() + " has no predictions.csv; give a finished run or a CSV file");
  const fs::path folder = file.parent_path();
  std::optional<Fitted> fitted;
  if (file.filename() == predictions_file && fs::exists(folder / fitted_file)) fitted = read_fitted(folder);
  if (fitted && link && link != fitted->link)
    throw InputError(folder_or_file.string() + " holds results for classes, not for findings");
  Saved saved{read_predictions(file, fitted ? fitted->link : link)};
  for (statistics::Model& model : saved.predictions.models) {
    if (model.name == statistics::control_name) model.role = statistics::Role::control;
    if (model.name == statistics::clinical_name) model.role = statistics::Role::clinical;
  }
  if (file.filename() == predictions_file) {
    join_images(folder / "splits.csv", false, saved.predictions);
    join_images(folder / images_file, true, saved.predictions);
  }
  if (fitted) {
    add_auxiliary(folder / auxiliary_file, saved.predictions);
    restore_roles(*fitted, saved);
  }
  set_aside_final(saved);
  return saved;
}

}  // namespace consilium::ensemble
