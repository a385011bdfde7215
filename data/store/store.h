#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/images/image.h"
#include "data/images/preprocess.h"
#include "data/store/index.h"

namespace consilium::data {

struct Fingerprint;
class Shards;

/// Whether `path` is the folder of a complete store.
bool is_store(const fs::path& path);

/// A store, opened read-only and without locks. Every method is safe from several threads.
class Store {
 public:
  /// A missing, damaged or newer store is an InputError.
  explicit Store(const fs::path& folder);
  /// For a caller that has the index at hand.
  Store(const fs::path& folder, Index index);

  const fs::path& folder() const { return folder_; }
  /// Or its findings. Sorted by name.
  const std::vector<std::string>& classes() const { return index_.classes; }
  /// Sorted by id. A sample's position here is its row.
  const std::vector<Sample>& samples() const { return index_.samples; }
  /// The names of Sample::columns.
  const std::vector<std::string>& columns() const { return index_.columns; }
  int max_side() const { return index_.max_side; }
  /// Of the ids and pixels, in order. Labels are not part of it.
  const std::string& pixels_digest() const { return index_.pixels_digest; }
  /// Of all that a run reads: pixels, masks, classes, groups, and each sample's source, view, split and
  /// columns.
  const std::string& digest() const { return index_.digest; }
  const Index& index() const { return index_; }

  Image image(int row) const;
  Fingerprint fingerprint(int row) const;
  /// A sample may have none, or several, such as one for each lung.
  std::span<const Mask> masks(int row) const;
  /// As large as its sample: 0 outside of what it marks, and up to 255 inside.
  Image image(const Mask& mask) const;
  /// Those of its masks that mark lungs. None is an InputError.
  std::vector<Image> lungs(int row) const;

 private:
  fs::path folder_;
  Index index_;
  std::shared_ptr<const Shards> shards_;
};

/// Writes the images of `rows`, prepared, as height x width bytes each with no header. Uses all cores and
/// little memory. The file appears whole or not at all, but is not synced.
void write_pixels(const Store& store, std::span<const int> rows, int height, int width, const fs::path& path,
                  const Preprocess& preprocess = {});

}  // namespace consilium::data
