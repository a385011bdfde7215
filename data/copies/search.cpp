#include "data/copies/search.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/parallel.h"
#include "data/copies/comparison.h"
#include "data/copies/piles.h"

namespace consilium::data {
namespace {

constexpr int least_weight = 12, most_candidates = 8, most_refuted = 2;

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

std::vector<int> confirm(const Fingerprint& query, const std::vector<int>& candidates,
                         const LoadFingerprint& load) {
  std::vector<int> copies;
  int refuted = 0;
  for (const int image : candidates) {
    if (is_copy(query, load(image)))
      copies.push_back(image);
    else if (++refuted == most_refuted)
      break;
  }
  return copies;
}

struct Sighting {
  Landmark mark;
  int image;
};

struct Ballot {
  int query;
  Vote vote;
};

// Looks each of a part's landmarks up among the others. Ballots go on a pile for every `at_once` queries.
void vote_within(const std::vector<Sighting>& part, const LandmarkTable& table, size_t at_once,
                 Piles<Ballot>& ballots) {
  constexpr size_t block = 2048;
  std::mutex filing;
  parallel_for((part.size() + block - 1) / block, [&](size_t number) {
    std::vector<Vote> votes;
    std::vector<int> queries;
    for (size_t i = number * block; i < std::min(part.size(), (number + 1) * block); ++i) {
      table.look_up(part[i].mark, part[i].image, votes);
      queries.resize(votes.size(), part[i].image);
    }
    const std::scoped_lock lock(filing);
    for (size_t i = 0; i < votes.size(); ++i) ballots.add(queries[i] / at_once, {queries[i], votes[i]});
  });
}

// One table of all landmarks would outgrow the processor's cache, and then each look-up waits for memory.
void vote(size_t count, const LoadFingerprint& load, const fs::path& folder, size_t at_once,
          Piles<Ballot>& ballots) {
  const size_t parts = std::bit_ceil((count + at_once - 1) / at_once);
  Piles<Sighting> sightings(parts, folder);
  for (int image = 0; image < count; ++image)
    for (const Landmark& mark : load(image).landmarks)
      if (mark.bits != 0) sightings.add(LandmarkTable::part_of(mark, count, parts), {mark, image});
  for (size_t number = 0; number < parts; ++number) {
    const std::vector<Sighting> part = sightings.read(number);
    const LandmarkTable table(count, parts, [&](const auto& add) {
      for (const auto& [mark, image] : part) add(mark, image);
    });
    vote_within(part, table, at_once, ballots);
  }
}

}  // namespace

CopyIndex::CopyIndex(size_t count, LoadFingerprint load)
    : load_(std::move(load)), table_(count, 1, [&](const auto& add) {
        for (int image = 0; image < count; ++image)
          for (const Landmark& mark : load_(image).landmarks) add(mark, image);
      }) {}

std::vector<int> CopyIndex::copies_of(const Fingerprint& query) const {
  std::vector<Vote> votes;
  for (const Landmark& mark : query.landmarks) table_.look_up(mark, -1, votes);
  return confirm(query, elect(std::move(votes)), load_);
}

std::vector<std::pair<int, int>> find_pairs(size_t count, const LoadFingerprint& load, const fs::path& folder,
                                            size_t at_once) {
  Piles<Ballot> ballots((count + at_once - 1) / at_once, folder);
  vote(count, load, folder, at_once, ballots);
  std::vector<std::pair<int, int>> pairs;
  for (size_t first = 0; first < count; first += at_once) {
    std::vector<std::vector<Vote>> votes(std::min(at_once, count - first));
    for (const Ballot& ballot : ballots.read(first / at_once))
      votes[ballot.query - first].push_back(ballot.vote);
    std::vector<std::vector<int>> copies(votes.size());
    parallel_for(votes.size(), [&](size_t i) {
      const std::vector<int> candidates = elect(std::move(votes[i]));
      if (!candidates.empty()) copies[i] = confirm(load(first + i), candidates, load);
    });
    for (size_t i = 0; i < copies.size(); ++i)
      for (const int other : copies[i])
        pairs.emplace_back(std::minmax<int>({other, static_cast<int>(first + i)}));
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

}  // namespace consilium::data
