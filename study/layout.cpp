#include "study/layout.h"

#include <algorithm>
#include <format>
#include <utility>

#include "study/keys.h"
#include "study/toml.h"

namespace consilium::study {
namespace {

/// The parts of a study at their defaults, and the keys that point into them.
struct Defaults {
  Study study;
  Member member;
  ensemble::EnsembleSpec spec;
  const Keys of_study = study_keys(study), of_member = member_keys(member), of_ensemble = ensemble_keys(spec);
};

const Defaults& default_study() {
  static const Defaults defaults;
  return defaults;
}

void check_top_level(const Setting& entry, const Defaults& defaults) {
  const std::string first = first_part(entry.key);
  if (is_known(defaults.of_study, first)) return;
  std::vector<std::string> known = {"train", "member", "ensemble", "include"};
  if (is_known(defaults.of_member, first)) throw entry.error(std::format("'{}' belongs in [train]", first));
  for (const StudyKey& key : defaults.of_study) {
    const std::string table = first_part(key.name);
    if (key.name == table + "." + first) throw entry.error(std::format("'{}' belongs in [{}]", first, table));
    if (known.back() != table) known.push_back(table);
  }
  throw entry.error(unknown_name("key", first, known).what());
}

}  // namespace

std::string table_of(const std::string& key) {
  std::string first = first_part(key);
  if (first == "train") return first;
  if (first != "member" && first != "ensemble") return "";
  return key.substr(0, key.find('.', first.size() + 1));
}

Table settled(const Setting& entry, const fs::path& folder) {
  const Defaults& defaults = default_study();
  const std::string table = table_of(entry.key);
  if (table.empty()) {
    check_top_level(entry, defaults);
    return spell_out(defaults.of_study, entry, folder);
  }
  if (entry.key != table) {
    const Keys& keys = table.starts_with("ensemble") ? defaults.of_ensemble : defaults.of_member;
    return within(table, spell_out(keys, under({entry}, table).front(), folder));
  }
  const Table* content = entry.value.as<Table>();
  if (!content) {
    const std::string form = table == "train" ? table : first_part(table) + ".NAME";
    throw entry.error(std::format("{} must be a table of the form [{}]", entry.key, form));
  }
  Table result = {{entry.key, {Table{}}, entry.origin}};
  for (const Setting& part : within(table, *content)) result = merged(result, settled(part, folder));
  return result;
}

Table study_table(const Table& document) {
  Table table = document;
  std::erase_if(table, [](const Setting& entry) { return !table_of(entry.key).empty(); });
  return table;
}

std::string filled_in(const Table& document, const std::vector<std::string>& left_open) {
  const Defaults& defaults = default_study();
  const Table study = merged(values_of(defaults.of_study), study_table(document));
  std::string text, header;
  for (const Setting& entry : study) {
    const std::string table = first_part(entry.key);
    if (table == entry.key) text += to_toml("", {entry});
    if (table != entry.key && std::exchange(header, table) != table)
      text += to_toml(table, under(study, table));
  }
  Table train = values_of(defaults.of_member);
  std::erase_if(train, [&](const Setting& entry) { return std::ranges::count(left_open, entry.key) > 0; });
  text += to_toml("train", merged(train, under(document, "train")));
  for (const std::string& name : names_under(document, "member")) {
    text += to_toml("member." + name, under(document, "member." + name));
  }
  for (const std::string& name : names_under(document, "ensemble")) {
    const std::string table = "ensemble." + name;
    text += to_toml(table, merged(values_of(defaults.of_ensemble), under(document, table)));
  }
  return text;
}

}  // namespace consilium::study
