#include "run/manifest.h"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "base/damaged.h"
#include "base/json_fields.h"
#include "base/shared_files.h"
#include "statistics/json.h"
#include "study/fits/json.h"

namespace consilium::run {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON(InputColumn, name, categories)
CONSILIUM_JSON_EXTENDED(SavedModel,
                        (name, member, role, positive, height, width, files, test_augment, augment, seed),
                        (preprocess, inputs))
CONSILIUM_JSON(FitRecord, key, member, fold, phase, replicas, threads, precision, device)
CONSILIUM_JSON(Manifest, study, classes, max_side, folds, models, failed, fits, versions, hardware, hashes)
// NOLINTEND(bugprone-macro-parentheses)

namespace {

std::string text_of(const Manifest& manifest) {
  nlohmann::json json = manifest;
  json["format_version"] = manifest_version;
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

bool is_sound(const Manifest& manifest) {
  const auto lies_in_models = [](const fs::path& file) {
    return file.lexically_normal().string().starts_with("models/");
  };
  return manifest.folds > 0 && manifest.max_side > 0 &&
         std::ranges::all_of(manifest.models, [&](const SavedModel& model) {
           return model.preprocess.crop >= 0 && model.preprocess.crop < 0.5F && model.height > 0 &&
                  model.width > 0 && std::ssize(model.files) == manifest.folds &&
                  std::ranges::all_of(model.files, lies_in_models);
         });
}

void refuse_newer(const nlohmann::json& json, const fs::path& path) {
  if (json.contains("format_version") && json["format_version"] > manifest_version)
    throw InputError(path.string() + " was written by a newer Consilium; upgrade to read it");
}

InputError unfinished(const fs::path& folder) {
  std::error_code no_folder;
  for (const fs::path& below : fs::directory_iterator(folder, no_folder)) {
    if (fs::exists(below / manifest_file, no_folder))
      return InputError(std::format("{} holds runs; name one, such as {}", folder.string(), below.string()));
  }
  return InputError(std::format("{} is no finished run: it has no {}", folder.string(), manifest_file));
}

}  // namespace

const SavedModel& Manifest::model(const std::string& name) const {
  const auto found = std::ranges::find(models, name, &SavedModel::name);
  if (found != models.end()) return *found;
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const SavedModel& saved : models) names.push_back(saved.name);
  throw unknown_name("model", name, names);
}

void withdraw_other_manifest(const fs::path& folder, const Manifest& manifest) {
  const fs::path path = folder / manifest_file;
  if (fs::exists(path) && read_file(path) != text_of(manifest)) fs::remove(path);
}

void write_manifest(const fs::path& folder, const Manifest& manifest) {
  write_file(folder / manifest_file, text_of(manifest));
}

void refuse_newer_manifest(const fs::path& folder) {
  const fs::path path = folder / manifest_file;
  if (fs::exists(path))
    refuse_newer(nlohmann::json::parse(read_file(path), nullptr, /*allow_exceptions=*/false), path);
}

Manifest read_manifest(const fs::path& folder) {
  const fs::path path = folder / manifest_file;
  if (!exists_now(path)) throw unfinished(folder);
  try {
    const auto json = nlohmann::json::parse(read_file(path));
    refuse_newer(json, path);
    if (json.at("format_version") != manifest_version)
      throw Damaged(path.string() + " is damaged: its format_version is unknown");
    auto manifest = json.get<Manifest>();
    if (!is_sound(manifest)) throw Damaged(path.string() + " is damaged: its sizes or files are not a run's");
    return manifest;
  } catch (const nlohmann::json::exception& error) {
    throw Damaged(path.string() + " is damaged: " + error.what());
  }
}

}  // namespace consilium::run
