#include "data/splits/stratify.h"

#include <algorithm>
#include <map>

#include "data/store/labels.h"

namespace consilium::data {
namespace {

struct Group {
  std::vector<int> rows;
  std::map<int, int> counts;  // By stratum.
  size_t part = 0;
  double largest_share = 0;
};

// Findings get one more, which all images are in.
std::vector<int> strata_of(const Sample& sample) {
  std::vector<int> strata = labels_of(sample);
  if (!sample.findings.empty()) strata.push_back(static_cast<int>(sample.findings.size()));
  return strata;
}

// Largest first, since small groups can even out what large ones upset.
std::vector<Group> shuffled_groups(std::span<const Sample> samples, std::span<const int> rows, Key key) {
  std::map<std::string_view, Group> by_name;
  for (const int row : rows) {
    Group& group = by_name[samples[row].group];
    group.rows.push_back(row);
    for (const int stratum : strata_of(samples[row])) ++group.counts[stratum];
  }
  std::vector<Group> groups;
  groups.reserve(by_name.size());
  for (auto& [name, group] : by_name) groups.push_back(std::move(group));
  shuffle(groups, key);
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.rows.size(); });
  return groups;
}

// By the largest share that a group has of any finding, so that many others remain to even out what a group
// with a rare one upsets.
void put_rare_first(std::vector<Group>& groups, const std::vector<int>& totals) {
  for (Group& group : groups)
    for (const auto& [stratum, count] : group.counts)
      group.largest_share = std::max(group.largest_share, 1.0 * count / totals[stratum]);
  std::ranges::stable_sort(groups, std::greater(), &Group::largest_share);
}

// Each group goes where it adds least to the chi-squared distance from the wanted counts.
void deal(std::vector<Group>& groups, const std::vector<double>& shares, const std::vector<int>& totals) {
  std::vector held(shares.size(), std::vector<int>(totals.size()));
  std::vector<int> sizes(shares.size());
  for (Group& group : groups) {
    std::vector<std::pair<double, double>> costs;
    for (size_t part = 0; part < shares.size(); ++part) {
      double cost = 0;
      for (const auto& [label, count] : group.counts)
        cost += count * (2.0 * held[part][label] + count) / totals[label];
      costs.emplace_back(cost / shares[part], sizes[part] / shares[part]);
    }
    group.part = std::ranges::min_element(costs) - costs.begin();
    sizes[group.part] += group.rows.size();
    for (const auto& [label, count] : group.counts) held[group.part][label] += count;
  }
}

// Gives a part that lacks a class the smallest group which another part can spare.
void fill_gaps(std::vector<Group>& groups, size_t parts, size_t classes) {
  std::vector holders(parts, std::vector<int>(classes));
  const auto count = [&](const Group& group, int step) {
    for (const auto& entry : group.counts) holders[group.part][entry.first] += step;
  };
  for (const Group& group : groups) count(group, 1);
  for (size_t part = 0; part < parts; ++part) {
    for (size_t label = 0; label < classes; ++label) {
      if (holders[part][label] > 0) continue;
      const auto spare = std::find_if(groups.rbegin(), groups.rend(), [&](const Group& group) {
        const auto has_more = [&](const auto& entry) { return holders[group.part][entry.first] > 1; };
        return group.counts.contains(label) && std::ranges::all_of(group.counts, has_more);
      });
      if (spare == groups.rend()) continue;
      count(*spare, -1);
      spare->part = part;
      count(*spare, 1);
    }
  }
}

}  // namespace

std::vector<std::vector<int>> stratify(std::span<const Sample> samples, std::span<const int> rows,
                                       const std::vector<double>& shares, Key key) {
  std::vector<Group> groups = shuffled_groups(samples, rows, key);
  std::vector<int> totals;
  for (const Group& group : groups) {
    for (const auto& [stratum, count] : group.counts) {
      totals.resize(std::max<size_t>(totals.size(), stratum + 1));
      totals[stratum] += count;
    }
  }
  if (!rows.empty() && !samples[rows[0]].findings.empty()) put_rare_first(groups, totals);
  deal(groups, shares, totals);
  fill_gaps(groups, shares.size(), totals.size());
  std::vector<std::vector<int>> parts(shares.size());
  for (const Group& group : groups) std::ranges::copy(group.rows, std::back_inserter(parts[group.part]));
  for (auto& part : parts) std::ranges::sort(part);
  return parts;
}

}  // namespace consilium::data
