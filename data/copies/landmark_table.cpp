#include "data/copies/landmark_table.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

// A key with more landmarks than this is common anatomy or a caption, and tells no image from another.
constexpr uint32_t most_postings = 32;
constexpr int most_differing_bits = 12, furthest_move = frame_side * 256 * 2 / 5;

// More images need longer keys, or the same key would gather ever more of them.
uint64_t key_mask_for(size_t images) {
  const int bits = 26 + std::bit_width(images / 16384);
  return (uint64_t{1} << bits) - 1;
}

}  // namespace

LandmarkTable::LandmarkTable(size_t images, size_t parts, const std::function<void(const Add&)>& list)
    : key_mask_(key_mask_for(images)), starts_(std::bit_ceil(128 * images / parts + 2) + 1) {
  list([&](const Landmark& mark, int /*image*/) {
    if (mark.bits != 0) ++starts_[bucket_of(mark.bits)];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  postings_.resize(starts_.back());
  list([&](const Landmark& mark, int image) {
    if (mark.bits != 0) postings_[--starts_[bucket_of(mark.bits)]] = {mark.bits, image, mark.x, mark.y};
  });
}

// A look-up flips only coarse bits, so the rest of the key stays.
size_t LandmarkTable::part_of(const Landmark& mark, size_t images, size_t parts) {
  return ((mark.bits & key_mask_for(images)) >> coarse_bits) % parts;
}

size_t LandmarkTable::bucket_of(uint64_t bits) const {
  return (bits & key_mask_) * 0x9e3779b97f4a7c15 >> 32 & (starts_.size() - 2);
}

CONSILIUM_WITH_AVX2 void LandmarkTable::look_up(const Landmark& mark, int but,
                                                std::vector<Vote>& votes) const {
  if (mark.bits == 0) return;
  // Steps through every subset of the doubtful bits.
  uint32_t flips = 0;
  do {
    const uint32_t bucket = bucket_of(mark.bits ^ flips), size = starts_[bucket + 1] - starts_[bucket];
    for (const Posting& other :
         std::span(postings_).subspan(starts_[bucket], size > most_postings ? 0 : size)) {
      const int distance = std::popcount(mark.bits ^ other.bits);
      if (distance <= most_differing_bits && other.image != but &&
          std::max(std::abs(mark.x - other.x), std::abs(mark.y - other.y)) <= furthest_move)
        votes.push_back({other.image, most_differing_bits + 2 - distance});
    }
    flips = (flips - mark.doubtful) & mark.doubtful;
  } while (flips != 0);
}

}  // namespace consilium::data
