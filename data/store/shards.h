#pragma once

#include <map>
#include <mutex>
#include <span>

#include "data/copies/fingerprint.h"
#include "data/store/index.h"

namespace consilium::data {

/// How many make about 64 MiB.
size_t images_in_a_shard(int max_side);

/// Writes and syncs one shard, and returns the place of each image. Masks have no fingerprints.
std::vector<Place> write_shard(const fs::path& store, int shard, std::span<const Image> images,
                               std::span<const Fingerprint> fingerprints);

/// Reads a store's shards from any number of threads. HDF5 only says where the bytes lie, since it would let
/// one thread read at a time.
class Shards {
 public:
  explicit Shards(fs::path store) : store_(std::move(store)) {}

  Image image(const Place& place, int height, int width) const;
  Fingerprint fingerprint(const Place& place) const;

  /// Where a dataset lies in its file.
  struct Extent {
    uint64_t start = 0, size = 0;
  };
  struct Layout {
    Extent pixels, fingerprints;
  };

 private:
  void read(int shard, Extent Layout::* dataset, uint64_t offset, void* into, size_t size) const;

  fs::path store_;
  mutable std::mutex mutex_;
  mutable std::map<int, Layout> layouts_;
};

}  // namespace consilium::data
