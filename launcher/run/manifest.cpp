#include "launcher/run/manifest.h"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "ensemble/role_json.h"
#include "trainer/model/json.h"

namespace consilium::launcher {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedModel, name, member, role, positive, height, width, files,
                                   test_augment, augment, seed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FitRecord, key, member, fold, phase, replicas, threads, precision, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, study, classes, max_side, folds, models, failed, fits, versions,
                                   hardware, hashes)

const SavedModel& Manifest::model(const std::string& name) const {
  const auto found = std::ranges::find(models, name, &SavedModel::name);
  if (found != models.end()) return *found;
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const SavedModel& saved : models) names.push_back(saved.name);
  throw unknown_name("model", name, names);
}

void write_manifest(const fs::path& folder, const Manifest& manifest) {
  nlohmann::json json = manifest;
  json["format_version"] = manifest_version;
  write_file(folder / manifest_file,
             json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

Manifest read_manifest(const fs::path& folder) {
  const fs::path path = folder / manifest_file;
  if (!fs::exists(path)) {
    throw InputError(std::format("{} is no finished run: it has no {}", folder.string(), manifest_file));
  }
  try {
    const auto json = nlohmann::json::parse(read_file(path));
    if (json.at("format_version").get<int>() > manifest_version) {
      throw InputError(path.string() + " was written by a newer Consilium; upgrade to read it");
    }
    auto manifest = json.get<Manifest>();
    for (const SavedModel& model : manifest.models) {
      if (std::ssize(model.files) == manifest.folds) continue;
      throw InputError(
          std::format("{} is damaged: {} lacks a file for each fold", path.string(), model.name));
    }
    return manifest;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(path.string() + " is damaged: " + error.what());
  }
}

}  // namespace consilium::launcher
