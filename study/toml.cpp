#include "study/toml.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <toml.hpp>

#include "data/text/spelling.h"

namespace consilium::study {
namespace {

class Converter {
 public:
  Converter(std::string source, bool has_lines) : source_(std::move(source)), has_lines_(has_lines) {}

  Table table(const toml::ordered_value& from) const {
    Table flat;
    for (const auto& [name, child] : from.as_table()) {
      Setting entry{name, value(child), origin(child)};
      check_name(name, entry.origin);
      const Table* nested = entry.value.as<Table>();
      if (nested && !nested->empty()) {
        std::ranges::move(within(name, *nested), std::back_inserter(flat));
      } else {
        flat.push_back(std::move(entry));
      }
    }
    return flat;
  }

  Value value(const toml::ordered_value& from) const {
    if (from.is_boolean()) return {from.as_boolean()};
    if (from.is_integer()) return {from.as_integer()};
    if (from.is_floating()) return {from.as_floating()};
    if (from.is_string()) return {from.as_string()};
    if (from.is_table()) return {table(from)};
    if (!from.is_array()) throw InputError(origin(from) + ": no key takes a date; put it in quotes");
    List items;
    for (const auto& item : from.as_array()) items.push_back(value(item));
    return {items};
  }

 private:
  std::string origin(const toml::ordered_value& of) const {
    return has_lines_ ? std::format("{}, line {}", source_, of.location().first_line_number()) : source_;
  }

  std::string source_;
  bool has_lines_;
};

/// The parser calls itself for each bracket, and would run out of stack.
void check_nesting(const std::string& text, const std::string& source) {
  constexpr int most_open = 200;
  int open = 0;
  for (const char letter : text) {
    if (letter == ']' || letter == '}') open = std::max(0, open - 1);
    if ((letter == '[' || letter == '{') && ++open > most_open)
      throw InputError(std::format("{} has more than {} brackets open at once", source, most_open));
  }
}

toml::ordered_value parse_text(const std::string& text, const std::string& source) {
  check_nesting(text, source);
  return toml::parse<toml::ordered_type_config>(std::vector<unsigned char>(text.begin(), text.end()), source);
}

Value unquoted(const std::string& text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {text};
  List items;
  const std::string inner = text.substr(1, text.size() - 2);
  for (const auto& item : std::views::split(inner, ',')) {
    items.push_back({data::trimmed(std::string(item.begin(), item.end()))});
  }
  return {items};
}

std::string in_quotes(const std::string& text) {
  std::string out = "\"";
  for (const unsigned char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    out += std::iscntrl(letter) ? std::format("\\u{:04x}", letter) : std::string(1, letter);
  }
  return out + '"';
}

std::string dotted(const std::string& key) {
  std::string out;
  for (const auto& range : std::views::split(key, '.')) {
    const std::string part(range.begin(), range.end());
    const bool bare = std::ranges::all_of(part, [](unsigned char letter) { return letter < 0x80; });
    out += (out.empty() ? "" : ".") + (bare ? part : in_quotes(part));
  }
  return out;
}

std::string assignment(const Setting& entry) { return dotted(entry.key) + " = " + to_toml(entry.value); }

struct Writer {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    const std::string text = std::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const std::string& value) const { return in_quotes(value); }
  std::string operator()(const List& items) const {
    std::string text;
    for (const Value& item : items) text += (text.empty() ? "" : ", ") + to_toml(item);
    return "[" + text + "]";
  }
  std::string operator()(const Table& entries) const {
    std::string text;
    for (const Setting& entry : entries) text += (text.empty() ? " " : ", ") + assignment(entry);
    return text.empty() ? "{}" : "{" + text + " }";
  }
};

}  // namespace

Table parse_toml(const std::string& text, const std::string& source) {
  try {
    return Converter(source, true).table(parse_text(text, source));
  } catch (const toml::exception& error) {
    throw InputError(source + " is not valid TOML:\n" + error.what());
  }
}

Value parse_setting(const std::string& text, const std::string& origin) {
  try {
    const toml::ordered_value parsed = parse_text("value = " + text, origin);
    return Converter(origin, false).value(parsed.at("value"));
  } catch (const toml::exception& error) {
    if (text.find('{') != std::string::npos)
      throw InputError(origin + " is not valid TOML:\n" + error.what());
    return unquoted(text);
  }
}

std::string to_toml(const Value& value) { return std::visit(Writer{}, value.content); }

std::string to_toml(const std::string& header, const Table& table) {
  std::string text = header.empty() ? "" : "\n[" + dotted(header) + "]\n";
  for (const Setting& entry : table) text += assignment(entry) + "\n";
  return text;
}

}  // namespace consilium::study
