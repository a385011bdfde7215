#include "data/copies/copy_index.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/parallel.h"
#include "data/copies/comparison.h"
#include "data/vector_code.h"

namespace consilium::data {
namespace {

// A key with more landmarks than this is common anatomy or a caption, and tells no image from another.
constexpr uint32_t most_postings = 32;

constexpr int most_differing_bits = 12, furthest_move = frame_side * 256 * 2 / 5;
constexpr int least_weight = 12, most_candidates = 8, most_refuted = 2;

struct Vote {
  int image, weight;
  auto operator<=>(const Vote&) const = default;
};

// The images with several votes, the heaviest first.
std::vector<int> elect(std::vector<Vote> votes) {
  std::ranges::sort(votes);
  std::vector<std::pair<int, int>> totals;
  for (size_t first = 0, end = 0; first < votes.size(); first = end) {
    int weight = 0;
    for (; end < votes.size() && votes[end].image == votes[first].image; ++end) weight += votes[end].weight;
    if (end - first > 1 && weight >= least_weight) totals.emplace_back(-weight, votes[first].image);
  }
  std::ranges::sort(totals);
  std::vector<int> images(std::min<size_t>(totals.size(), most_candidates));
  for (size_t i = 0; i < images.size(); ++i) images[i] = totals[i].second;
  return images;
}

// More images need longer keys, or the same key would gather ever more of them.
uint64_t key_mask_for(size_t count) {
  const int bits = 26 + std::bit_width(count / 16384);
  return (uint64_t{1} << bits) - 1;
}

}  // namespace

size_t CopyIndex::bucket_of(uint64_t bits) const {
  return (bits & key_mask_) * 0x9e3779b97f4a7c15 >> 32 & (starts_.size() - 2);
}

CopyIndex::CopyIndex(size_t count, std::function<Fingerprint(int)> load)
    : count_(count),
      load_(std::move(load)),
      key_mask_(key_mask_for(count)),
      starts_(std::bit_ceil(128 * count + 2) + 1) {
  const auto for_each_landmark = [&](const auto& visit) {
    for (size_t image = 0; image < count; ++image) {
      const Fingerprint print = load_(image);
      for (const Landmark& mark : print.landmarks)
        if (mark.bits != 0)
          visit(bucket_of(mark.bits), Posting{mark.bits, static_cast<int>(image), mark.x, mark.y});
    }
  };
  for_each_landmark([&](uint32_t key, const Posting&) { ++starts_[key]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  postings_.resize(starts_.back());
  for_each_landmark([&](uint32_t key, const Posting& posting) { postings_[--starts_[key]] = posting; });
}

CONSILIUM_WITH_AVX2 std::vector<int> CopyIndex::candidates(const Fingerprint& query, int but) const {
  std::vector<Vote> votes;
  for (const Landmark& mark : query.landmarks) {
    if (mark.bits == 0) continue;
    // Steps through every subset of the doubtful bits.
    uint32_t flips = 0;
    do {
      const uint32_t key = bucket_of(mark.bits ^ flips), size = starts_[key + 1] - starts_[key];
      for (const Posting& other :
           std::span(postings_).subspan(starts_[key], size > most_postings ? 0 : size)) {
        const int distance = std::popcount(mark.bits ^ other.bits);
        if (distance <= most_differing_bits && other.image != but &&
            std::max(std::abs(mark.x - other.x), std::abs(mark.y - other.y)) <= furthest_move)
          votes.push_back({other.image, most_differing_bits + 2 - distance});
      }
      flips = (flips - mark.doubtful) & mark.doubtful;
    } while (flips != 0);
  }
  return elect(std::move(votes));
}

std::vector<int> CopyIndex::copies_of(const Fingerprint& query, int but) const {
  std::vector<int> copies;
  int refuted = 0;
  for (const int image : candidates(query, but)) {
    if (is_copy(query, load_(image)))
      copies.push_back(image);
    else if (++refuted == most_refuted)
      break;
  }
  return copies;
}

std::vector<std::pair<int, int>> CopyIndex::all_pairs() const {
  std::vector<std::vector<int>> copies(count_);
  parallel_for(count_, [&](size_t image) { copies[image] = copies_of(load_(image), image); });
  std::vector<std::pair<int, int>> pairs;
  for (size_t image = 0; image < count_; ++image)
    for (const int other : copies[image])
      pairs.emplace_back(std::min<int>(image, other), std::max<int>(image, other));
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

}  // namespace consilium::data
