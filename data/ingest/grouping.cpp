#include "data/ingest/grouping.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "data/labels/ties.h"
#include "data/store/labels.h"

namespace consilium::data {
namespace {

// The positions that share each value of a field, in order of first appearance. Empty values are in none.
std::vector<std::vector<int>> sets_by(const std::vector<Entry>& entries, std::string Sample::* field) {
  std::unordered_map<std::string_view, size_t> positions;
  std::vector<std::vector<int>> sets;
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string& value = entries[i].sample.*field;
    if (value.empty()) continue;
    const auto [place, is_new] = positions.try_emplace(value, sets.size());
    if (is_new) sets.emplace_back();
    sets[place->second].push_back(i);
  }
  return sets;
}

Duplicate duplicate(const Entry& first, const Entry& second, bool identical) {
  return {first.sample.id, second.sample.id,   identical,          first.label,
          second.label,    first.sample.split, second.sample.split};
}

void leave_out_conflict(Intake& intake, const std::vector<int>& set) {
  constexpr size_t most_shown = 6;
  std::string claims;
  for (size_t i = 0; i < std::min(set.size(), most_shown); ++i)
    claims += (i > 0 ? "; " : "") + intake.entries[set[i]].sample.id + " is " + intake.entries[set[i]].label;
  std::set<std::string> ids;
  for (const int i : set) ids.insert(intake.entries[i].sample.id);
  for (const std::string& id : ids) intake.left_out.push_back({id, conflicting_labels, claims});
}

// What identical images say together. Nothing if they contradict each other.
std::optional<std::vector<Reading>> joint_findings(const std::vector<Entry>& entries,
                                                   const std::vector<int>& set) {
  // Class folders can give an image several findings only by holding it several times.
  const bool add_up = std::ranges::all_of(set, [&](int i) {
    return !entries[i].label_is_cell && !entries[i].store && !labels_of(entries[i].sample).empty();
  });
  std::vector<Reading> joint = entries[set[0]].sample.findings;
  for (const int i : set) {
    for (size_t finding = 0; finding < joint.size(); ++finding) {
      const Reading own = entries[i].sample.findings[finding];
      if (!add_up && is_known(own) && is_known(joint[finding]) && own != joint[finding]) return {};
      joint[finding] = std::max(joint[finding], own);
    }
  }
  return joint;
}

// Whether identical images agree. If so, each gets the findings of all.
bool reconcile(Intake& intake, const std::vector<int>& set) {
  std::vector<Entry>& entries = intake.entries;
  if (set.size() == 1 || intake.findings.empty())
    return std::ranges::all_of(set, [&](int i) { return entries[i].label == entries[set[0]].label; });
  const auto joint = joint_findings(entries, set);
  if (!joint) return false;
  for (const int i : set) {
    entries[i].sample.findings = *joint;
    entries[i].label = label_text(entries[i].sample, intake.findings);
  }
  return true;
}

// For each entry, the one that stands for it in the store, or -1.
std::vector<int> merge_identical(Intake& intake) {
  std::vector<Entry>& entries = intake.entries;
  std::vector<int> stands_for(entries.size(), -1);
  for (const std::vector<int>& set : sets_by(entries, &Sample::digest)) {
    const int kept =
        std::ranges::max(set, {}, [&](int i) { return distance_from_training(entries[i].sample.split); });
    const bool agree = reconcile(intake, set);
    if (!agree) leave_out_conflict(intake, set);
    for (const int i : set) {
      const Sample &one = entries[kept].sample, &other = entries[i].sample;
      if (other.id != one.id || other.split != one.split)
        intake.duplicates.push_back(duplicate(entries[kept], entries[i], true));
      if (agree && other.id != one.id)
        intake.left_out.push_back({other.id, "identical to another image", one.id});
      if (agree) stands_for[i] = kept;
    }
  }
  return stands_for;
}

Ties tie_entries(const std::vector<Entry>& entries, const std::vector<std::pair<int, int>>& copies) {
  Ties ties(entries.size());
  for (const auto field : {&Sample::digest, &Sample::patient, &Sample::group})
    for (const std::vector<int>& set : sets_by(entries, field))
      for (const int i : set) ties.tie(set[0], i);
  for (const auto& [first, second] : copies) ties.tie(first, second);
  return ties;
}

}  // namespace

int distance_from_training(const std::string& split) {
  return split == "test" ? 3 : split == "validation" ? 2 : split == "train" ? 1 : 0;
}

Index group_entries(Intake intake, const std::vector<std::pair<int, int>>& copies) {
  std::vector<Entry>& entries = intake.entries;
  Ties ties = tie_entries(entries, copies);
  const std::vector<int> stands_for = merge_identical(intake);
  std::set<std::pair<int, int>> pairs;
  for (const auto& [a, b] : copies)
    if (std::min(stands_for[a], stands_for[b]) >= 0 && stands_for[a] != stands_for[b])
      pairs.insert(std::minmax(stands_for[a], stands_for[b]));
  for (const auto& [a, b] : pairs) intake.duplicates.push_back(duplicate(entries[a], entries[b], false));

  const bool has_classes = intake.findings.empty();
  std::set<std::string> classes(intake.findings.begin(), intake.findings.end());
  for (size_t i = 0; i < entries.size() && has_classes; ++i)
    if (stands_for[i] == i) classes.insert(entries[i].label);
  Index index{.classes = {classes.begin(), classes.end()},
              .columns = std::move(intake.columns),
              .duplicates = std::move(intake.duplicates),
              .left_out = std::move(intake.left_out),
              .notes = std::move(intake.notes),
              .patient_hint = std::move(intake.patient_hint)};
  index.samples.reserve(entries.size());
  std::unordered_map<int, std::string> group_names;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (stands_for[i] != i) continue;
    Sample& sample = entries[i].sample;
    if (!index.samples.empty() && index.samples.back().id == sample.id)
      throw InputError("two different images have the id " + sample.id +
                       "; ingest the sources again together");
    sample.label =
        has_classes ? std::ranges::lower_bound(index.classes, entries[i].label) - index.classes.begin() : -1;
    sample.group = group_names.try_emplace(ties.root(i), sample.id).first->second;
    index.samples.push_back(std::move(sample));
    index.places.push_back(entries[i].place);
  }
  return index;
}

}  // namespace consilium::data
