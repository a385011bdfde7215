#include "data/labels/classes.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "data/labels/condition.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

using Renames = std::map<std::string, std::string>;

Renames parse_renames(const std::vector<std::string>& map) {
  Renames renames;
  for (const std::string& pair : map) {
    const size_t equals = pair.rfind('=');
    if (equals == 0 || equals == std::string::npos) throw InputError("--map '" + pair + "' must be FROM=TO");
    renames[spelling_key(pair.substr(0, equals))] = valid_text(trimmed(pair.substr(equals + 1)));
  }
  return renames;
}

// Returns the reason to leave the image out, if any.
const char* rename(std::string& label, const Renames& renames) {
  if (label.empty()) return "no class folder";
  const bool whole = renames.contains(spelling_key(label));
  std::map<std::string, std::string> classes;
  for (const std::string& finding : whole ? std::vector{label} : split_at(label, '|')) {
    const auto found = renames.find(spelling_key(finding));
    const std::string& name = found == renames.end() ? finding : found->second;
    classes.emplace(spelling_key(name), name);
  }
  if (classes.size() > 1) return "several findings; --class defines classes by rule";
  label = classes.begin()->second;
  return label.empty() ? "left out by --map" : nullptr;
}

void merge_spellings(std::vector<Entry>& entries, const std::function<std::string&(Entry&)>& field) {
  std::map<std::string, int> uses;
  for (Entry& entry : entries) ++uses[field(entry)];
  const auto commonest = commonest_spellings(uses);
  for (Entry& entry : entries) field(entry) = commonest.at(field(entry));
}

}  // namespace

void settle_classes(Intake& intake, const std::vector<std::string>& map) {
  const Renames renames = parse_renames(map);
  intake.leave_out_if([&](Entry& entry) { return rename(entry.label, renames); });
  merge_spellings(intake.entries, [](Entry& entry) -> std::string& { return entry.label; });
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
