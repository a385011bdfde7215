#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace consilium::study {

struct Value;
struct Setting;
using List = std::vector<Value>;
/// A TOML table in the order of its file, with nested tables flattened to dotted keys. A table is a value
/// only inside a list, or when it is empty.
using Table = std::vector<Setting>;

struct Value {
  std::variant<bool, int64_t, double, std::string, List, Table> content;

  /// Null if the value is of another type.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&content);
  }
};

struct Setting {
  std::string key;
  Value value;
  std::string origin;  ///< Such as "study.toml, line 7".

  /// "ORIGIN: CAUSE".
  InputError error(const std::string& cause) const { return InputError(origin + ": " + cause); }
};

/// Each part of a key may end up in model names and file names, so it holds nothing that is special there.
void check_name(const std::string& name, const std::string& origin);

/// Of a dotted key.
std::string first_part(const std::string& key);
/// Whether `key` is `table` or lies below it.
bool is_under(std::string_view key, std::string_view table);
const Setting* find_setting(const Table& table, std::string_view key);

/// Sets a key, in place of whatever stood at, above or below it.
void assign(Table& table, Setting entry);
/// `table` with every entry of `changes` assigned.
Table merged(Table table, const Table& changes);

/// The entries below `name`, by their keys within it.
Table under(const Table& table, std::string_view name);
/// The inverse of under().
Table within(std::string_view name, Table table);
/// The names directly below `name`, each once.
std::vector<std::string> names_under(const Table& table, std::string_view name);

}  // namespace consilium::study
