#include "data/copies/search.h"

#include <algorithm>
#include <bit>
#include <boost/pending/disjoint_sets.hpp>
#include <mutex>
#include <set>

#include "base/parallel.h"
#include "data/copies/piles.h"

namespace consilium::data {
namespace {

constexpr int least_weight = 45, most_refuted = 3;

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
  std::vector<int> images(totals.size());
  for (size_t i = 0; i < images.size(); ++i) images[i] = totals[i].second;
  return images;
}

// An image, and how far the comparison with its candidates has come.
struct Query {
  int image;
  std::vector<int> candidates;
  size_t next = 0;
  int refuted = 0;
};

// Compares images with their candidates, but none that are known copies already. So the cost stays in step
// with the images, however many copies one has.
class Confirmer {
 public:
  Confirmer(size_t count, const LoadFingerprint& load) : load_(load), sets_(count) {}

  // In rounds of one comparison for each query, so that the result does not depend on the threads.
  void confirm(std::vector<Query> queries, std::vector<AlikePair>& found) {
    for (;;) {
      std::set<std::pair<int, int>> wanted;
      for (Query& query : queries)
        if (advance(query)) wanted.insert(pair_of(query));
      if (wanted.empty()) return;
      std::vector<AlikePair> pairs;
      pairs.reserve(wanted.size());
      for (const auto& [first, second] : wanted) pairs.push_back({first, second});
      parallel_for(pairs.size(), [&](size_t i) {
        pairs[i].likeness = compare(load_(pairs[i].first), load_(pairs[i].second));
      });
      for (const AlikePair& pair : pairs) {
        if (pair.likeness.is_copy())
          sets_.union_set(pair.first, pair.second);
        else
          refuted_.emplace(pair.first, pair.second);
        if (pair.likeness.margin >= -doubtful_margin) found.push_back(pair);
      }
    }
  }

 private:
  static std::pair<int, int> pair_of(const Query& query) {
    return std::minmax(query.image, query.candidates[query.next]);
  }

  // To the next candidate of which nothing is known. False if none is worth comparing.
  bool advance(Query& query) {
    for (; query.next < query.candidates.size() && query.refuted < most_refuted; ++query.next) {
      const auto pair = pair_of(query);
      if (sets_.find_set(pair.first) == sets_.find_set(pair.second)) continue;
      if (!refuted_.contains(pair)) return true;
      ++query.refuted;
    }
    return false;
  }

  const LoadFingerprint& load_;
  boost::disjoint_sets_with_storage<> sets_;
  std::set<std::pair<int, int>> refuted_;
};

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

bool CopyIndex::has_copy_of(const Fingerprint& query) const {
  std::vector<Vote> votes;
  for (const Landmark& mark : query.landmarks) table_.look_up(mark, -1, votes);
  std::vector<int> candidates = elect(std::move(votes));
  // Twice as many as in a set, where each image of a pair can find the other.
  candidates.resize(std::min<size_t>(candidates.size(), size_t{2} * most_refuted));
  return std::ranges::any_of(candidates, [&](int image) { return compare(query, load_(image)).is_copy(); });
}

std::vector<AlikePair> find_alike(size_t count, const LoadFingerprint& load, const fs::path& folder,
                                  size_t at_once) {
  Piles<Ballot> ballots((count + at_once - 1) / at_once, folder);
  vote(count, load, folder, at_once, ballots);
  Confirmer confirmer(count, load);
  std::vector<AlikePair> pairs;
  for (size_t first = 0; first < count; first += at_once) {
    std::vector<std::vector<Vote>> votes(std::min(at_once, count - first));
    for (const Ballot& ballot : ballots.read(first / at_once))
      votes[ballot.query - first].push_back(ballot.vote);
    std::vector<Query> queries(votes.size());
    parallel_for(votes.size(),
                 [&](size_t i) { queries[i] = {static_cast<int>(first + i), elect(std::move(votes[i]))}; });
    confirmer.confirm(std::move(queries), pairs);
  }
  std::ranges::sort(pairs, {}, [](const AlikePair& pair) { return std::pair(pair.first, pair.second); });
  return pairs;
}

std::vector<std::pair<int, int>> find_pairs(size_t count, const LoadFingerprint& load, const fs::path& folder,
                                            size_t at_once) {
  std::vector<std::pair<int, int>> copies;
  for (const AlikePair& pair : find_alike(count, load, folder, at_once))
    if (pair.likeness.is_copy()) copies.emplace_back(pair.first, pair.second);
  return copies;
}

}  // namespace consilium::data
