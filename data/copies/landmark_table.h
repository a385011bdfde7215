#pragma once

#include <functional>
#include <vector>

#include "data/copies/fingerprint.h"

namespace consilium::data {

/// An image has a landmark like one of the query's. The more alike, and the fewer others have one, the
/// greater the weight.
struct Vote {
  int image, weight;
  auto operator<=>(const Vote&) const = default;
};

/// A hash table of images' landmarks, in which a look-up's cost is bounded whatever their number. It takes
/// 2 KB for each image's worth of them.
class LandmarkTable {
 public:
  using Add = std::function<void(const Landmark&, int image)>;

  /// Holds one of `parts` parts of the landmarks of `images` images. `list` is called twice, and each time
  /// hands the same landmarks to its argument.
  LandmarkTable(size_t images, size_t parts, const std::function<void(const Add&)>& list);

  /// The part that holds all which a look-up of `mark` can find.
  static size_t part_of(const Landmark& mark, size_t images, size_t parts);

  /// Adds votes for landmarks like `mark`, unless they are of the image `but`. Of very many, always the same
  /// few get them, so that any number of copies meet there. Safe from several threads.
  void look_up(const Landmark& mark, int but, std::vector<Vote>& votes) const;

 private:
  struct Posting {
    uint64_t bits;
    int image;
  };
  size_t bucket_of(uint64_t bits) const;

  uint64_t key_mask_;
  std::vector<uint32_t> starts_;  ///< For each bucket, where its postings begin.
  std::vector<Posting> postings_;
};

}  // namespace consilium::data
