#include "data/labels/classes.h"

#include <algorithm>
#include <format>

#include "base/error.h"
#include "data/labels/condition.h"
#include "data/text/columns.h"
#include "data/text/lists.h"
#include "data/text/pattern.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

constexpr auto several_findings = "several findings; --class defines classes by rule";

std::vector<std::string> findings_of(const Entry& entry, const Findings& findings) {
  return entry.label_is_cell ? findings.in(entry.label) : split_at(entry.label, '|');
}

// Each label and each finding, by its spelling key.
NamesByKey known_labels(const Intake& intake, const Findings& findings) {
  std::set<std::string> labels = intake.label_cells;
  for (const Entry& entry : intake.entries) labels.insert(entry.label);
  NamesByKey known;
  for (const std::string& label : labels) {
    known.emplace(spelling_key(label), label);
    for (const std::string& finding : findings.in(label)) known.emplace(spelling_key(finding), finding);
  }
  return known;
}

// Returns the reason to leave the image out, if any.
const char* rename(Entry& entry, const NamesByKey& renames, const Findings& findings) {
  const bool whole = renames.contains(spelling_key(entry.label));
  std::map<std::string, std::string> classes;
  for (const std::string& finding : whole ? std::vector{entry.label} : findings_of(entry, findings)) {
    const auto found = renames.find(spelling_key(finding));
    const std::string& name = found == renames.end() ? finding : found->second;
    classes.emplace(spelling_key(name), name);
  }
  if (classes.empty()) return "no label";
  if (classes.size() > 1) return several_findings;
  entry.label = classes.begin()->second;
  return entry.label.empty() ? "left out by --map" : nullptr;
}

// In one cell, or in rows that follow each other as entries. Looks at what was left out from `first` on.
size_t count_with_several(const Intake& intake, size_t first) {
  std::set<std::string_view> images;
  for (const LeftOut& item : std::span(intake.left_out).subspan(first))
    if (item.reason == several_findings) images.insert(item.item);
  for (size_t i = 1; i < intake.entries.size(); ++i) {
    const Entry &one = intake.entries[i - 1], &other = intake.entries[i];
    if (one.sample.id == other.sample.id && one.label != other.label) images.insert(one.sample.id);
  }
  return images.size();
}

void merge_spellings(std::vector<Entry>& entries, const std::function<std::string&(Entry&)>& field) {
  std::map<std::string, int> uses;
  for (Entry& entry : entries) ++uses[field(entry)];
  const auto commonest = commonest_spellings(uses);
  for (Entry& entry : entries) field(entry) = commonest.at(field(entry));
}

}  // namespace

Findings::Findings(const std::set<std::string>& cells) {
  for (const std::string& cell : cells)
    if (const auto items = items_in(cell); items.size() == 1) alone_.insert(spelling_key(items[0]));
}

std::vector<std::string> Findings::in(const std::string& cell) const {
  std::vector<std::string> items = items_in(cell);
  const auto stands_alone = [&](const std::string& item) { return alone_.contains(spelling_key(item)); };
  if (!is_surely_list(cell) && (items.size() < 2 || std::ranges::none_of(items, stands_alone))) return {cell};
  std::erase_if(items, is_missing);
  return items;
}

void label_by_pattern(std::span<Entry> entries, const std::string& pattern) {
  const Pattern expression(pattern, "--label-pattern");
  for (Entry& entry : entries) entry.label = valid_text(trimmed(expression.find(entry.sample.id)));
  if (!entries.empty() && std::ranges::all_of(entries, &std::string::empty, &Entry::label))
    throw InputError("--label-pattern '" + pattern + "' matches no path; the first is " +
                     entries[0].sample.id);
}

NamesByKey parse_renames(const std::vector<std::string>& map, const NamesByKey& known) {
  NamesByKey renames;
  for (const std::string& pair : map) {
    const size_t equals = pair.rfind('=');
    if (equals == 0 || equals == std::string::npos) throw InputError("--map '" + pair + "' must be FROM=TO");
    const std::string from = pair.substr(0, equals);
    if (!known.contains(spelling_key(from))) {
      std::vector<std::string> names;
      for (const auto& [key, name] : known)
        if (!name.empty()) names.push_back(name);
      throw InputError("--map '" + pair + "' matches nothing: " + unknown_name("class", from, names).what());
    }
    renames[spelling_key(from)] = valid_text(trimmed(pair.substr(equals + 1)));
  }
  return renames;
}

const char* why_unlabelled(const LabelOptions& options) {
  return options.label_pattern.empty() ? "no class folder" : "no match for --label-pattern";
}

void settle_classes(Intake& intake, const LabelOptions& options) {
  const Findings findings(intake.label_cells);
  const NamesByKey renames = parse_renames(options.map, known_labels(intake, findings));
  const size_t earlier = intake.left_out.size();
  intake.leave_out_if([&](Entry& entry) {
    return entry.label.empty() ? why_unlabelled(options) : rename(entry, renames, findings);
  });
  merge_spellings(intake.entries, [](Entry& entry) -> std::string& { return entry.label; });
  if (const size_t images = count_with_several(intake, earlier); images > 0)
    intake.notes.push_back(std::format("{} images have several findings. {}", images, findings_hint));
}

void settle_sources_and_views(Intake& intake) {
  merge_spellings(intake.entries, [](Entry& entry) -> std::string& { return entry.sample.source; });
  merge_spellings(intake.entries, [](Entry& entry) -> std::string& { return entry.sample.view; });
}

void filter_entries(Intake& intake, const std::vector<std::string>& conditions) {
  std::vector<std::string> header = {"label", "source", "view", "split"};
  header.insert(header.end(), intake.columns.begin(), intake.columns.end());
  for (const std::string& text : conditions) {
    const Condition condition(text, [&](const std::string& name) { return column_named(header, name); });
    intake.leave_out_if([&](const Entry& entry) {
      const Sample& sample = entry.sample;
      std::vector<std::string_view> row = {entry.label, sample.source, sample.view, sample.split};
      row.insert(row.end(), sample.columns.begin(), sample.columns.end());
      return condition.holds(row) ? nullptr : filtered_out;
    });
  }
}

}  // namespace consilium::data
