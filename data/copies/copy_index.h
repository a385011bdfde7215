#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "data/copies/fingerprint.h"

namespace consilium::data {

/// Finds altered copies among many images. It looks a query's landmarks up in a hash table and checks only
/// the few images that share most with it, so a query's cost is bounded whatever the number of images.
class CopyIndex {
 public:
  /// `load` gives the fingerprint of an image below `count`, from any thread. The index keeps it, and holds
  /// 2 KB for each image.
  CopyIndex(size_t count, std::function<Fingerprint(int)> load);

  /// The images other than `but` that `query` is a copy of. Safe from several threads.
  std::vector<int> copies_of(const Fingerprint& query, int but = -1) const;
  /// The pairs of copies among the images, sorted, the lower number first. Uses all cores.
  std::vector<std::pair<int, int>> all_pairs() const;

 private:
  struct Posting {
    uint64_t bits;
    int image;
    uint16_t x, y;
  };
  size_t bucket_of(uint64_t bits) const;
  std::vector<int> candidates(const Fingerprint& query, int but) const;

  size_t count_;
  std::function<Fingerprint(int)> load_;
  uint64_t key_mask_;
  std::vector<uint32_t> starts_;  ///< For each bucket, where its postings begin.
  std::vector<Posting> postings_;
};

}  // namespace consilium::data
