#include "study/binding.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "data/text/spelling.h"
#include "network/zoo/repository.h"
#include "study/toml.h"

namespace consilium::study {
namespace {

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>*> = true;

const StudyKey* find_key(const Keys& keys, const std::string& name) {
  const auto found = std::ranges::find(keys, name, &StudyKey::name);
  return found == keys.end() ? nullptr : &*found;
}

InputError unknown_key(const Keys& keys, const Setting& entry) {
  std::vector<std::string> names;
  for (const StudyKey& key : keys) {
    if (is_under(entry.key, key.name)) return entry.error(key.name + " takes a value, not a table");
    if (key.name.ends_with("." + entry.key)) {
      return entry.error(std::format("unknown key '{}'; did you mean '{}'?", entry.key, key.name));
    }
    names.push_back(key.name);
  }
  return entry.error(unknown_name("key", entry.key, names).what());
}

/// Stores one entry's value, or one item of it, in a field.
struct Reader {
  const Setting& entry;
  const Accepts& accepts;

  InputError must_be(const std::string& wanted, const Value& value) const {
    return entry.error(std::format("{} must be {}, not {}", entry.key, wanted, to_toml(value)));
  }

  void read(const Value& value, bool& into) const {
    if (!value.as<bool>()) throw must_be("true or false", value);
    into = *value.as<bool>();
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  void read(const Value& value, Number& into) const {
    constexpr bool whole = std::is_integral_v<Number>;
    const auto* integer = value.as<int64_t>();
    const auto* real = value.as<double>();
    const double number = integer ? static_cast<double>(*integer) : real ? *real : std::nan("");
    if (!(number >= accepts.least && number <= accepts.most) || (whole && number != std::floor(number))) {
      const bool bounded = accepts.most != Accepts{}.most;
      throw must_be(std::format("a {}number from {}{}", whole ? "whole " : "", accepts.least,
                                bounded ? std::format(" to {:.16g}", accepts.most) : " up"),
                    value);
    }
    into = static_cast<Number>(number);
  }

  void read(const Value& value, std::string& into) const {
    // Classes and images may be named by numbers, which `--set` cannot tell from text.
    if (!value.as<std::string>() && !value.as<int64_t>()) throw must_be("text in quotes", value);
    into = value.as<std::string>() ? *value.as<std::string>() : to_toml(value);
    const auto chosen = std::ranges::find(accepts.choices, data::spelling_key(into), data::spelling_key);
    if (chosen != accepts.choices.end()) {
      into = *chosen;
    } else if (!accepts.choices.empty() && !accepts.path) {
      throw entry.error(unknown_name(entry.key, into, accepts.choices).what());
    }
  }

  void read(const Value& value, Table& into) const {
    if (!value.as<Table>()) throw must_be("a list of tables", value);
    into = *value.as<Table>();
  }

  template <class Item>
  void read_list(const Value& value, std::vector<Item>& into) const {
    const List items = value.as<List>() ? *value.as<List>() : List{value};
    if (items.size() < accepts.least_items || items.size() > accepts.most_items) {
      throw must_be(std::format("a list of {} to {} items", accepts.least_items, accepts.most_items), value);
    }
    into.assign(items.size(), Item{});
    for (size_t i = 0; i < items.size(); ++i) read(items[i], into[i]);
  }

  template <class Pointer>
  void operator()(Pointer field) const {
    if constexpr (is_list<Pointer>) {
      read_list(entry.value, *field);
    } else {
      read(entry.value, *field);
    }
  }
};

Value value_of(bool field) { return {field}; }
Value value_of(int field) { return {int64_t{field}}; }
Value value_of(uint64_t field) { return {static_cast<int64_t>(field)}; }
Value value_of(double field) { return {field}; }
// Through its shortest text, so that 0.1F is written as 0.1.
Value value_of(float field) { return {std::stod(std::format("{}", field))}; }
Value value_of(const std::string& field) { return {field}; }
Value value_of(const Table& field) { return {field}; }
template <class Item>
Value value_of(const std::vector<Item>& field) {
  List items;
  for (const Item& item : field) items.push_back(value_of(item));
  return {items};
}

Value anchored(const Value& value, const Accepts& accepts, const fs::path& folder) {
  if (const auto* items = value.as<List>()) {
    List result;
    for (const Value& item : *items) result.push_back(anchored(item, accepts, folder));
    return {result};
  }
  const auto* text = value.as<std::string>();
  if (!text || text->empty() || network::names_repository(*text) ||
      std::ranges::count(accepts.choices, data::spelling_key(*text), data::spelling_key) > 0) {
    return value;
  }
  if (accepts.is_path && !accepts.is_path(*text)) return value;
  const char* home = std::getenv("HOME");
  if (home && text->starts_with("~/")) return {home + text->substr(1)};
  return {fs::absolute(folder / *text).string()};
}

}  // namespace

bool is_known(const Keys& keys, const std::string& name) {
  return std::ranges::any_of(keys, [&](const StudyKey& key) { return is_under(key.name, name); });
}

Table values_of(const Keys& keys) {
  Table table;
  for (const StudyKey& key : keys) {
    table.push_back(
        {key.name, std::visit([](auto* field) { return value_of(*field); }, key.field), "default"});
  }
  return table;
}

bool is_sweep(const Keys& keys, const Setting& entry) {
  const List* items = entry.value.as<List>();
  if (!items || items->empty()) return false;
  const StudyKey* key = find_key(keys, entry.key);
  const bool takes_list = key && std::visit([](auto field) { return is_list<decltype(field)>; }, key->field);
  return !takes_list || items->front().as<List>();
}

Table spell_out(const Keys& keys, const Setting& entry, const fs::path& folder) {
  if (const StudyKey* key = find_key(keys, entry.key)) {
    if (!key->accepts.path && !key->accepts.is_path) return {entry};
    return {{entry.key, anchored(entry.value, key->accepts, folder), entry.origin}};
  }
  if (!is_known(keys, entry.key)) throw unknown_key(keys, entry);
  if (is_sweep(keys, entry)) return {entry};

  const Table* given = entry.value.as<Table>();
  const bool switched_off = entry.value.as<bool>() && !*entry.value.as<bool>();
  if (!given && !switched_off) {
    throw entry.error(std::format("{} must be a table, not {}", entry.key, to_toml(entry.value)));
  }
  if (switched_off || given->empty()) return within(entry.key, under(values_of(keys), entry.key));
  Table result;
  for (const Setting& part : within(entry.key, *given))
    result = merged(result, spell_out(keys, part, folder));
  return result;
}

void read_table(const Keys& keys, const Table& table) {
  for (const Setting& entry : table) {
    const StudyKey* key = find_key(keys, entry.key);
    if (!key && is_known(keys, entry.key)) throw entry.error(entry.key + " must be a table");
    if (!key) throw unknown_key(keys, entry);
    std::visit(Reader{entry, key->accepts}, key->field);
  }
}

}  // namespace consilium::study
