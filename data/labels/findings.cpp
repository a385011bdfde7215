#include "data/labels/findings.h"

#include <algorithm>
#include <format>
#include <map>

#include "base/error.h"
#include "data/labels/classes.h"
#include "data/labels/finding_names.h"
#include "data/labels/table_findings.h"
#include "data/store/labels.h"
#include "data/text/spelling.h"
#include "targets/targets.h"

namespace consilium::data {
namespace {

// The findings that one source names.
struct Vocabulary {
  std::map<std::string, int> uses;
  std::vector<std::string> columns;  // Of its entries' readings. Empty if they have labels.
};

// The folders' vocabulary lies under null.
using Vocabularies = std::map<const Store*, Vocabulary>;

Vocabularies vocabularies_of(const Intake& intake) {
  Vocabularies sources;
  for (const std::string& name : intake.label_cells) sources[nullptr].uses.emplace(name, 0);
  for (const Entry& entry : intake.entries) {
    Vocabulary& source = sources[entry.store];
    if (entry.sample.findings.empty()) {
      for (const std::string& name : split_at(entry.label, '|')) ++source.uses[name];
    } else if (source.columns.empty()) {
      source.columns = entry.store ? entry.store->classes() : intake.findings;
      for (const std::string& name : source.columns) ++source.uses[name];
    }
  }
  return sources;
}

void check_wanted(const std::vector<std::string>& wanted, NamesByKey known, const NamesByKey& renames) {
  for (const auto& [from, to] : renames)
    if (!to.empty()) known.emplace(spelling_key(to), to);
  std::vector<std::string> names;
  for (const auto& [key, name] : known) names.push_back(name);
  for (const std::string& name : wanted)
    if (!known.contains(spelling_key(name)))
      throw InputError(std::string("--findings: ") + unknown_name("finding", name, names).what());
}

// For each name that a source uses, its finding in the store. Names that are dropped have none.
std::map<std::string, std::string> kept_findings(const Vocabularies& sources, const LabelOptions& options) {
  std::map<std::string, int> uses;
  NamesByKey known;
  for (const auto& [store, source] : sources) {
    for (const auto& [name, count] : source.uses) {
      uses[name] += count;
      known.emplace(spelling_key(name), name);
    }
  }
  const NamesByKey renames = parse_renames(options.map, known);
  const std::vector<std::string> wanted = wanted_findings(options);
  check_wanted(wanted, known, renames);
  std::map<std::string, std::string> kept;
  std::map<std::string, int> kept_uses;
  for (const auto& [name, count] : uses) {
    const auto renamed = renames.find(spelling_key(name));
    std::string finding = renamed == renames.end() ? name : renamed->second;
    const bool is_wanted = wanted.empty() ? count > 0 && !means_no_finding(finding)
                                          : find_spelling(wanted, name) || find_spelling(wanted, finding);
    if (finding.empty() || !is_wanted) continue;
    // Bars part the findings in every table that is written.
    std::ranges::replace(finding, '|', '/');
    kept_uses[finding] += count;
    kept.emplace(name, finding);
  }
  const auto commonest = commonest_spellings(kept_uses);
  for (auto& [name, finding] : kept) finding = commonest.at(finding);
  return kept;
}

std::vector<std::string> sorted_findings(const std::map<std::string, std::string>& kept) {
  std::set<std::string> names;
  for (const auto& [name, finding] : kept) names.insert(finding);
  if (names.empty())
    throw InputError("the labels name no finding; see --label-column, and what --map and --where leave out");
  if (names.size() > targets::most_classes)
    throw InputError(std::format(
        "the labels name {} findings, such as '{}', and the limit is {}; choose some with --findings A,B, or "
        "merge them with --map",
        names.size(), names.begin()->substr(0, 60), targets::most_classes));
  return {names.begin(), names.end()};
}

// Turns the entries of one source into readings of the store's findings.
class Translation {
 public:
  Translation(const Vocabulary& source, const std::map<std::string, std::string>& kept,
              const std::vector<std::string>& findings)
      : unnamed_(findings.size(), Reading::not_stated) {
    for (const auto& [name, count] : source.uses)
      if (const auto found = kept.find(name); found != kept.end())
        positions_[name] = std::ranges::lower_bound(findings, found->second) - findings.begin();
    for (size_t column = 0; column < source.columns.size(); ++column)
      if (const auto found = positions_.find(source.columns[column]); found != positions_.end())
        columns_.emplace_back(column, found->second);
    if (!source.columns.empty()) return;
    for (const auto& [name, position] : positions_) unnamed_[position] = Reading::absent;
    const auto is_none = [](const auto& use) { return means_no_finding(use.first); };
    if (std::ranges::all_of(source.uses, is_none)) std::ranges::fill(unnamed_, Reading::absent);
  }

  std::vector<Reading> operator()(const Entry& entry) const {
    std::vector<Reading> readings = unnamed_;
    for (const auto& [column, position] : columns_)
      readings[position] = either(readings[position], entry.sample.findings[column]);
    if (!entry.sample.findings.empty()) return readings;
    for (const std::string& name : split_at(entry.label, '|'))
      if (const auto found = positions_.find(name); found != positions_.end())
        readings[found->second] = Reading::present;
    return readings;
  }

 private:
  std::vector<Reading> unnamed_;
  std::map<std::string, size_t> positions_;
  std::vector<std::pair<size_t, size_t>> columns_;  // In the entry, and in the store.
};

void settle_uncertain(Intake& intake, const std::string& policy) {
  if (policy.empty() || policy == "ignore") return;
  const Reading settled = policy == "positive" ? Reading::present : Reading::absent;
  size_t count = 0;
  for (Entry& entry : intake.entries) {
    count += std::ranges::count(entry.sample.findings, Reading::uncertain);
    std::ranges::replace(entry.sample.findings, Reading::uncertain, settled);
  }
  if (count > 0) intake.notes.push_back(std::format("{} {} {}.", count, uncertain_count_as, policy));
}

}  // namespace

void settle_findings(Intake& intake, const LabelOptions& options) {
  intake.leave_out_if([&](const Entry& entry) {
    return entry.label.empty() && entry.sample.findings.empty() ? why_unlabelled(options) : nullptr;
  });
  if (intake.entries.empty()) return;
  const Vocabularies sources = vocabularies_of(intake);
  const auto kept = kept_findings(sources, options);
  intake.findings = sorted_findings(kept);
  std::map<const Store*, Translation> translations;
  for (const auto& [store, source] : sources) translations.try_emplace(store, source, kept, intake.findings);
  for (Entry& entry : intake.entries) entry.sample.findings = translations.at(entry.store)(entry);
  settle_uncertain(intake, options.uncertain);
  for (Entry& entry : intake.entries) entry.label = label_text(entry.sample, intake.findings);
}

}  // namespace consilium::data
