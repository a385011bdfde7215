#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/digest.h"
#include "run/inputs.h"
#include "statistics/predictions.h"
#include "study/fits/job.h"

namespace consilium::run {

inline constexpr int manifest_version = 1;
inline constexpr const char* manifest_file = "manifest.json";
/// The fingerprints of the images that any fold trained or validated on. data::KnownImages reads it.
inline constexpr const char* known_images_file = "known-images.bin";

/// A model that every fold finished. Ensembles are in fitted.json.
struct SavedModel {
  std::string name, member;
  statistics::Role role = statistics::Role::member;
  int positive = -1;               ///< An auxiliary model's class.
  int height = 0, width = 0;       ///< Of the images that it takes.
  std::vector<std::string> files;  ///< For each fold, relative to the run folder.

  /// Its predictions average the plain image and `test_augment` views, drawn from `augment` and `seed`.
  int test_augment = 0;
  study::Augment augment;
  uint64_t seed = 0;

  data::Preprocess preprocess;
  std::vector<InputColumn> inputs;
};

/// How one fit was computed: all that decides its rounding.
struct FitRecord {
  std::string key, member;
  int fold = 0, phase = 0;
  int replicas = 1, threads = 1;
  std::string precision, device;
};

/// What a run folder says of itself. Written when the run ends. It holds no patient's data.
struct Manifest {
  std::string study;
  std::vector<std::string> classes;
  int max_side = 0;  ///< Of the store: new images are decoded to it before they are resized.
  int folds = 0;
  std::vector<SavedModel> models;
  std::vector<std::string> failed;  ///< Members that some fold did not finish.
  std::vector<FitRecord> fits;
  std::map<std::string, std::string> versions, hardware, hashes;

  /// An unknown model is an InputError that suggests the nearest.
  const SavedModel& model(const std::string& name) const;
};

/// Removes the folder's manifest unless it is this one. Called before results are replaced, so that a stop
/// halfway cannot leave new ensemble weights beside an old list of models.
void withdraw_other_manifest(const fs::path& folder, const Manifest& manifest);
void write_manifest(const fs::path& folder, const Manifest& manifest);

/// A manifest of a later format is an InputError. None, or a damaged one, is not.
void refuse_newer_manifest(const fs::path& folder);
/// A folder without a manifest, or with a damaged or newer one, is an InputError.
Manifest read_manifest(const fs::path& folder);

/// Names an image in random draws, by its data::pixel_digest().
inline uint64_t image_key(const std::string& pixel_digest) { return digest64(pixel_digest); }

}  // namespace consilium::run
