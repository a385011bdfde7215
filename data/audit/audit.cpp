#include "data/audit/audit.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "data/audit/finding_shortcuts.h"
#include "data/ingest/grouping.h"
#include "data/store/labels.h"

namespace consilium::data {
namespace {

constexpr auto can_miss =
    "Copies that are bent, very noisy, cropped or padded by more than about a quarter of a side, "
    "smaller than about 64 pixels or nearly blank can be missed, "
    "and so can other radiographs of a patient who has no id.";
// A store keeps the groups that it was made with.
constexpr auto version_1_can_miss =
    "Copies that are mirrored, rotated, inverted, cropped to less than about three quarters of a side, "
    "smaller than about 64 pixels or nearly blank can be missed, "
    "and so can other radiographs of a patient who has no id.";

std::vector<ClassCounts> count_by(const Index& index, std::string Sample::* field) {
  std::map<std::string, std::vector<int>> counts;
  for (const Sample& sample : index.samples) {
    std::vector<int>& row = counts.try_emplace(sample.*field, index.classes.size()).first->second;
    for (const int label : labels_of(sample)) ++row[label];
  }
  std::vector<ClassCounts> table;
  table.reserve(counts.size());
  for (const auto& [name, row] : counts) table.push_back({name, row});
  return table;
}

int count_distinct(const Index& index, std::string Sample::* field) {
  std::set<std::string_view> values;
  for (const Sample& sample : index.samples) values.insert(sample.*field);
  return values.size() - values.count("");
}

std::vector<LeftOut> find_conflicts(const Index& index) {
  std::vector<LeftOut> conflicts;
  for (const LeftOut& item : index.left_out)
    if (item.reason == conflicting_labels) conflicts.push_back({item.item, "left out", item.detail});
  for (const Duplicate& pair : index.duplicates)
    if (!pair.identical && pair.first_label != pair.second_label)
      conflicts.push_back({pair.first, "kept in one group",
                           std::format("{} is {}; its copy {} is {}", pair.first, pair.first_label,
                                       pair.second, pair.second_label)});
  return conflicts;
}

std::vector<Leak> find_leaks(const Index& index) {
  std::vector<Leak> leaks;
  for (const Duplicate& pair : index.duplicates)
    if (pair.identical && !pair.second_split.empty() && pair.first_split != pair.second_split)
      leaks.push_back({pair.second, pair.second_split, pair.first, pair.first_split, "identical"});
  std::map<std::string_view, const Sample*> furthest;
  for (const Sample& sample : index.samples) {
    const Sample*& held = furthest.try_emplace(sample.group, &sample).first->second;
    if (distance_from_training(sample.split) > distance_from_training(held->split)) held = &sample;
  }
  for (const Sample& sample : index.samples) {
    const Sample& held = *furthest.at(sample.group);
    if (sample.split.empty() || sample.split == held.split) continue;
    const bool same_patient = !sample.patient.empty() && sample.patient == held.patient;
    leaks.push_back({sample.id, sample.split, held.id, held.split, same_patient ? "patient" : "copy"});
  }
  return leaks;
}

// Compares always guessing the largest class with guessing the largest class of each row.
void warn_of_shortcut(Audit& audit, const std::vector<ClassCounts>& table, std::string_view what) {
  int right = 0;
  for (const ClassCounts& row : table) right += std::ranges::max(row.counts);
  const int blind = std::ranges::max(audit.counts);
  if (right > blind && 4 * (right - blind) >= audit.images - blind)
    audit.warnings.push_back(
        std::format("The {0} alone gives the class of {1:.0f}% of the images, against {2:.0f}% by guessing. "
                    "A model can learn the {0} in place of the disease.",
                    what, 100.0 * right / audit.images, 100.0 * blind / audit.images));
}

void count_labels(Audit& audit, const Index& index) {
  audit.unknown.resize(index.samples.front().findings.size());
  for (const Sample& sample : index.samples) {
    const std::vector<int> labels = labels_of(sample);
    for (const int label : labels) ++audit.counts[label];
    audit.without_findings += labels.empty() ? 1 : 0;
    for (size_t finding = 0; finding < sample.findings.size(); ++finding)
      audit.unknown[finding] += is_known(sample.findings[finding]) ? 0 : 1;
  }
}

}  // namespace

Audit audit(const Index& index) {
  Audit audit{.classes = index.classes,
              .counts = std::vector<int>(index.classes.size()),
              .images = static_cast<int>(index.samples.size()),
              .patients = count_distinct(index, &Sample::patient),
              .groups = count_distinct(index, &Sample::group),
              .by_source = count_by(index, &Sample::source),
              .by_view = count_by(index, &Sample::view),
              .by_split = count_by(index, &Sample::split),
              .duplicates = index.duplicates,
              .conflicts = find_conflicts(index),
              .leaks = find_leaks(index),
              .left_out = index.left_out,
              .masks = static_cast<int>(index.masks.size()),
              .notes = index.notes,
              .can_miss = index.version < 2 ? version_1_can_miss : can_miss};
  if (index.samples.empty()) return audit;
  count_labels(audit, index);
  if (index.has_findings()) {
    audit.warnings = finding_shortcuts(index);
  } else {
    warn_of_shortcut(audit, audit.by_source, "source");
    warn_of_shortcut(audit, audit.by_view, "view");
  }
  if (std::string warning = patient_warning(index); !warning.empty())
    audit.warnings.push_back(std::move(warning));
  return audit;
}

std::string patient_warning(const Index& index) {
  const auto unknown = std::ranges::count(index.samples, "", &Sample::patient);
  if (unknown == 0) return "";
  return std::format(
      "{} of {} images have no patient id, so one patient's radiographs may lie on both sides of a split. {}",
      unknown, index.samples.size(),
      index.patient_hint.empty() ? "--patient-column or --patient-pattern can give them."
                                 : index.patient_hint);
}

}  // namespace consilium::data
