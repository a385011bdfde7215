#pragma once

#include <memory>
#include <span>

#include "data/store/store.h"

namespace consilium::data {

/// Saves the fingerprints of `rows`, so that copies of them can be recognised without the store. The file has
/// no ids or labels, but it shows each image's edges at low resolution: treat it as pixels.
void write_known_images(const Store& store, std::span<const int> rows, const fs::path& path);

/// Copies such a file without anything but the images' digests. That reveals no pixels and may be handed
/// over; it recognises identical images only.
void write_known_digests(const fs::path& known_images, const fs::path& path);

/// A file that either function above wrote.
class KnownImages {
 public:
  explicit KnownImages(const fs::path& path);

  /// Whether `image`, as decode_file() or a store gives it, is a known image or a copy of one, of any
  /// kind that the file's `fingerprint_version` recognises. Safe from several threads.
  bool contains(const Image& image) const;
  /// False after write_known_digests().
  bool finds_altered_copies() const;

 private:
  struct Content;
  std::shared_ptr<const Content> content_;
};

}  // namespace consilium::data
