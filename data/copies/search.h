#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "data/copies/landmark_table.h"

namespace consilium::data {

/// Gives the fingerprint of an image by its number, from any thread.
using LoadFingerprint = std::function<Fingerprint(int)>;

/// Images whose altered copies can be recognised, one query at a time.
class CopyIndex {
 public:
  /// Keeps `load`, and a table of the landmarks of all images below `count`.
  CopyIndex(size_t count, LoadFingerprint load);

  /// The images that `query` is a copy of. Safe from several threads.
  std::vector<int> copies_of(const Fingerprint& query) const;

 private:
  LoadFingerprint load_;
  LandmarkTable table_;
};

/// The pairs of copies among the images below `count`, sorted, the lower number first. It holds the landmarks
/// of about `at_once` images in memory, and the rest in temporary files in `folder`. Uses all cores.
std::vector<std::pair<int, int>> find_pairs(size_t count, const LoadFingerprint& load, const fs::path& folder,
                                            size_t at_once = 2048);

}  // namespace consilium::data
