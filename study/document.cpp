#include "study/document.h"

#include <algorithm>
#include <format>

#include "data/text/spelling.h"

namespace consilium::study {

void check_name(const std::string& name, const std::string& origin) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c >= 0x80; };
  if (name.empty() || name.size() > 80 || !std::ranges::all_of(name, allowed) ||
      data::valid_text(name) != name) {
    throw InputError(origin + ": '" + name + "' cannot be a name; use up to 80 letters, digits, '-' and '_'");
  }
}

std::string first_part(const std::string& key) { return key.substr(0, key.find('.')); }

bool is_under(std::string_view key, std::string_view table) {
  return key.starts_with(table) && (key.size() == table.size() || key[table.size()] == '.');
}

const Setting* find_setting(const Table& table, std::string_view key) {
  const auto found = std::ranges::find(table, key, &Setting::key);
  return found == table.end() ? nullptr : &*found;
}

void assign(Table& table, Setting entry) {
  const auto clashes = [&](const Setting& old) {
    return is_under(old.key, entry.key) || is_under(entry.key, old.key);
  };
  const auto place = std::ranges::find_if(table, clashes) - table.begin();
  std::erase_if(table, clashes);
  table.insert(table.begin() + place, std::move(entry));
}

Table merged(Table table, const Table& changes) {
  for (const Setting& change : changes) assign(table, change);
  return table;
}

Table under(const Table& table, std::string_view name) {
  Table part;
  for (const Setting& entry : table) {
    if (entry.key.size() > name.size() && is_under(entry.key, name)) {
      part.push_back({entry.key.substr(name.size() + 1), entry.value, entry.origin});
    }
  }
  return part;
}

Table within(std::string_view name, Table table) {
  for (Setting& entry : table) entry.key = std::format("{}.{}", name, entry.key);
  return table;
}

std::vector<std::string> names_under(const Table& table, std::string_view name) {
  std::vector<std::string> names;
  for (const Setting& entry : under(table, name)) {
    std::string first = first_part(entry.key);
    if (std::ranges::find(names, first) == names.end()) names.push_back(std::move(first));
  }
  return names;
}

}  // namespace consilium::study
