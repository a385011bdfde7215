#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "data/copies/comparison.h"
#include "data/copies/landmark_table.h"

namespace consilium::data {

/// Gives the fingerprint of an image by its number, from any thread.
using LoadFingerprint = std::function<Fingerprint(int)>;

/// Images whose altered copies can be recognised, one query at a time.
class CopyIndex {
 public:
  /// Keeps `load`, and a table of the landmarks of all images below `count`.
  CopyIndex(size_t count, LoadFingerprint load);

  /// Whether `query` is a copy of one of them. Safe from several threads.
  bool has_copy_of(const Fingerprint& query) const;

 private:
  LoadFingerprint load_;
  LandmarkTable table_;
};

/// Two images that are copies, or within `doubtful_margin` of it. The lower number is first.
struct AlikePair {
  int first, second;
  Likeness likeness;
};

/// Such pairs among the images below `count`, sorted. Of a set of copies it gives enough pairs to connect
/// them, not all. It holds the landmarks of about `at_once` images in memory, and the rest in temporary files
/// in `folder`. Uses all cores.
std::vector<AlikePair> find_alike(size_t count, const LoadFingerprint& load, const fs::path& folder,
                                  size_t at_once = 2048);

/// The copies among those pairs.
std::vector<std::pair<int, int>> find_pairs(size_t count, const LoadFingerprint& load, const fs::path& folder,
                                            size_t at_once = 2048);

}  // namespace consilium::data
