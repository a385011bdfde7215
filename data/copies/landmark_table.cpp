#include "data/copies/landmark_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "data/images/vector_code.h"

namespace consilium::data {
namespace {

// The postings that are read for each key, and the votes that are cast for each landmark.
constexpr uint32_t most_postings = 16, most_votes = 6;
constexpr int most_differing_bits = 14;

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
    if (mark.bits != 0) postings_[--starts_[bucket_of(mark.bits)]] = {mark.bits, image};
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
  // Most keys have no postings. Sifting them out without a branch lets the reads overlap.
  std::array<uint32_t, 32> buckets;
  size_t filled = 0;
  // Steps through every subset of the doubtful bits.
  uint32_t flips = 0;
  do {
    const uint32_t bucket = buckets[filled] = bucket_of(mark.bits ^ flips);
    filled += starts_[bucket + 1] > starts_[bucket] ? 1 : 0;
    flips = (flips - mark.doubtful) & mark.doubtful;
  } while (flips != 0 && filled < buckets.size());
  const size_t first = votes.size(), enough = first + most_votes;
  for (const uint32_t bucket : std::span(buckets).first(filled)) {
    if (votes.size() == enough) break;
    const uint32_t size = std::min(starts_[bucket + 1] - starts_[bucket], most_postings);
    for (const Posting& other : std::span(postings_).subspan(starts_[bucket], size)) {
      const int distance = std::popcount(mark.bits ^ other.bits);
      if (distance <= most_differing_bits && other.image != but && votes.size() < enough)
        votes.push_back({other.image, most_differing_bits + 2 - distance});
    }
  }
  // What many images have is common anatomy or a caption, unless they have much else in common too.
  const int found = votes.size() - first;
  for (Vote& vote : std::span(votes).subspan(first)) vote.weight = vote.weight * 32 / (3 + found);
}

}  // namespace consilium::data
