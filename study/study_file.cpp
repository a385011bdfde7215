#include "study/study_file.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <utility>

#include "data/text/spelling.h"
#include "study/built_in.h"
#include "study/layout.h"
#include "study/members.h"
#include "study/toml.h"

namespace consilium::study {
namespace {

constexpr uintmax_t most_bytes = 1 << 20;
constexpr int most_nested_includes = 8;

/// Names of members and ensembles, with `prefix` in front.
Value prefixed(const Value& names, const std::string& prefix) {
  if (const auto* name = names.as<std::string>()) return {prefix + *name};
  if (!names.as<List>()) return names;
  List result;
  for (const Value& name : *names.as<List>()) result.push_back(prefixed(name, prefix));
  return {result};
}

class DocumentReader {
 public:
  DocumentReader(const std::string& file_or_name, const fs::path& base, int depth) : depth_(depth) {
    const Table stated = parse(file_or_name, base);
    for (const Setting& entry : under(stated, "include")) include(entry);
    for (const Setting& entry : stated) {
      if (entry.key == "include") throw entry.error("include must be a table of PREFIX = \"STUDY\"");
      if (is_under(entry.key, "include")) continue;
      for (Setting& part : settled(entry, folder_)) assign(document_, std::move(part));
    }
  }

  void override_key(const std::string& setting) {
    const size_t equals = setting.find('=');
    const std::string origin = "--set " + setting;
    if (equals == std::string::npos) throw InputError(origin + ": write it as KEY=VALUE");
    const Setting entry{data::trimmed(setting.substr(0, equals)),
                        parse_setting(data::trimmed(setting.substr(equals + 1)), origin), origin};
    for (const auto& part : std::views::split(entry.key, '.')) check_name({part.begin(), part.end()}, origin);
    if (is_under(entry.key, "include")) throw entry.error("only a study file can include other studies");
    const Table changes = settled(entry, {});
    check_target(entry);
    if (entry.value.as<Table>()) {
      std::erase_if(document_, [&](const Setting& old) { return is_under(old.key, entry.key); });
    }
    document_ = merged(document_, changes);
  }

  /// An included member keeps its own study's [train], but for the keys that this study's [train] states.
  Table finish() const {
    Table document = document_;
    const Table train = under(document, "train");
    for (const auto& [name, theirs] : inherited_) {
      const Table own = under(document, "member." + name);
      Table kept = member_table(name, merged(theirs, train), own);
      std::erase_if(kept, [&](const Setting& entry) {
        return find_setting(train, entry.key) && !find_setting(own, entry.key);
      });
      document = merged(document, within("member." + name, kept));
    }
    return document;
  }

 private:
  Table parse(const std::string& file_or_name, const fs::path& base) {
    const fs::path path = base / file_or_name;
    std::error_code absent;
    if (fs::exists(path, absent) && !fs::is_directory(path)) {
      if (!fs::is_regular_file(path))
        throw InputError(path.string() + " is not a plain file; save the study as one");
      if (fs::file_size(path) > most_bytes)
        throw InputError(path.string() + ": a study file has 1 MiB at most");
      folder_ = path.parent_path();
      return parse_toml(read_file(path), path.string());
    }
    if (file_or_name.find_first_of("/.") != std::string::npos) {
      throw InputError("there is no study file " + path.string());
    }
    return parse_toml(std::string(built_in_study(file_or_name).text), file_or_name);
  }

  void include(const Setting& entry) {
    const auto* source = entry.value.as<std::string>();
    if (!source || entry.key != first_part(entry.key))
      throw entry.error("write PREFIX = \"STUDY\" to include");
    if (depth_ == most_nested_includes) throw entry.error("studies include each other in a circle");
    const Table other = DocumentReader(*source, folder_, depth_ + 1).finish();
    const std::string prefix = entry.key + "-";
    for (const std::string& name : names_under(other, "member")) {
      inherited_[prefix + name] = under(other, "train");
      copy_table("member." + prefix + name, under(other, "member." + name), prefix, entry.origin);
    }
    for (const std::string& name : names_under(other, "ensemble")) {
      const Table all_of_them = {{"members", {List{{std::string("*")}}}, entry.origin}};
      Table own = under(other, "ensemble." + name);
      std::erase_if(own,
                    [](const Setting& key) { return key.value.as<List>() && key.value.as<List>()->empty(); });
      copy_table("ensemble." + prefix + name, merged(all_of_them, own), prefix, entry.origin);
    }
  }

  void copy_table(const std::string& name, Table table, const std::string& prefix,
                  const std::string& origin) {
    for (Setting& entry : table) {
      if (entry.key == "from" || entry.key == "members") entry.value = prefixed(entry.value, prefix);
    }
    assign(document_, {name, {Table{}}, origin});
    document_ = merged(document_, within(name, table));
  }

  /// A misspelt name must not quietly make a new member or ensemble.
  void check_target(const Setting& entry) const {
    const std::string table = table_of(entry.key), kind = first_part(table);
    if (table == kind || table == entry.key) return;
    const std::string name = table.substr(kind.size() + 1), key = entry.key.substr(table.size() + 1);
    const auto names = names_under(document_, kind);
    const bool defines = key == "backbone" || key == "from" || key == "kind" || key == "members";
    if (!defines && name != "final" && std::ranges::count(names, name) == 0) {
      throw entry.error(unknown_name(kind, name, names).what());
    }
  }

  int depth_;
  fs::path folder_;
  Table document_;
  std::map<std::string, Table> inherited_;  ///< For each included member, its study's [train].
};

void note_shadowed(const Table& document, std::vector<std::string>& notes) {
  for (const Setting& entry : under(document, "train")) {
    if (!entry.origin.starts_with("--set")) continue;
    for (const std::string& name : names_under(document, "member")) {
      if (find_setting(document, "member." + name + "." + entry.key)) {
        notes.push_back(std::format("Member {} keeps its own {}, whatever [train] says.", name, entry.key));
      }
    }
  }
}

}  // namespace

Table read_document(const std::string& file_or_name, const std::vector<std::string>& overrides,
                    std::vector<std::string>& notes) {
  DocumentReader reader(file_or_name, {}, 0);
  for (const std::string& setting : overrides) reader.override_key(setting);
  Table document = reader.finish();
  note_shadowed(document, notes);
  return document;
}

}  // namespace consilium::study
