#include "data/text/spelling.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <set>

#include "base/csv.h"
#include "base/error.h"

namespace consilium::data {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Spreadsheets and pandas write the label 1 as 1.0 or 1,0.
std::string without_zero_fraction(std::string text) {
  const size_t point = text.find_first_not_of("-0123456789");
  const bool has_point =
      point != std::string::npos && point > 0 && (text[point] == '.' || text[point] == ',');
  if (has_point && text.find_first_not_of('0', point + 1) == std::string::npos) text.resize(point);
  return text;
}

InputError unknown_class(const std::string& name, std::span<const std::string> model) {
  const std::string key = spelling_key(name);
  const auto alike = std::ranges::find_if(model, [&](const std::string& other) {
    return key.find(spelling_key(other)) != std::string::npos ||
           spelling_key(other).find(key) != std::string::npos;
  });
  std::string known;
  for (const std::string& other : model) known += (known.empty() ? "'" : ", '") + other + "'";
  return InputError(
      std::format("the data have the class '{0}', and the model knows {1}. "
                  "Rename it with --map '{0}={2}', or leave it out with --map '{0}='",
                  name, known, alike == model.end() ? "CLASS" : *alike));
}

}  // namespace

std::string trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00A0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return std::string(text);
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string ascii_key(std::string_view name) {
  std::string text = without_zero_fraction(trimmed(name)), key;
  for (size_t at = 0; (at = text.find("\u00A0", at)) != std::string::npos;) text.replace(at, 2, " ");
  for (size_t i = 0; i < text.size(); ++i) {
    // A sign, as in "-1" and "PCR-", and the hyphen of a range, as in "1-2", carry meaning.
    const bool inside = i > 0 && i + 1 < text.size() && !(is_digit(text[i - 1]) && is_digit(text[i + 1]));
    if (inside && (text[i] == ' ' || text[i] == '-' || text[i] == '_')) continue;
    key += static_cast<char>(std::tolower(static_cast<unsigned char>(text[i])));
  }
  return key;
}

std::string spelling_key(std::string_view name) {
  std::string key = ascii_key(folded(name));
  std::ranges::replace(key, ',', '.');
  if (key.ends_with('.')) key.pop_back();
  return key;
}

std::map<std::string, std::string> commonest_spellings(const std::map<std::string, int>& uses) {
  std::map<std::string, std::string> by_key, by_name;
  for (const auto& [name, count] : uses) {
    std::string& best = by_key.try_emplace(spelling_key(name), name).first->second;
    if (count > uses.at(best)) best = name;
  }
  for (const auto& [name, count] : uses) by_name[name] = by_key.at(spelling_key(name));
  return by_name;
}

bool is_missing(std::string_view cell) {
  static const std::set<std::string> blanks = {"", "na", "n/a", "n.a", "<na>", "#n/a", "nan", "null", "?"};
  const std::string key = spelling_key(cell);
  const bool failed_formula = key.starts_with('#') && (key.ends_with('!') || key.ends_with('?'));
  return failed_formula || blanks.contains(key);
}

std::optional<double> number_in(std::string_view cell) {
  std::string text = trimmed(folded(cell));
  std::ranges::replace(text, ',', '.');
  static const std::map<char, double> in_a_year = {{'y', 1}, {'m', 12}, {'w', 365.25 / 7}, {'d', 365.25}};
  if (text.size() == 4 && in_a_year.contains(text[3]) && std::all_of(text.begin(), text.end() - 1, is_digit))
    return std::stoi(text) / in_a_year.at(text[3]);
  return parse_number(text);
}

std::optional<std::string> patient_key(std::string_view id) {
  static const std::set<std::string> nobody = {"none",      "unknown",    "anon",
                                               "anonymous", "anonymized", "anonymised"};
  std::string key = ascii_key(id);
  if (is_missing(key) || nobody.contains(key) || key.find_first_not_of("-.") == std::string::npos) return {};
  // Spreadsheets drop the zeros in front of a number.
  if (std::ranges::all_of(key, is_digit)) key.erase(0, key.find_first_not_of('0'));
  return key;
}

std::string view_named(std::string_view name) {
  std::string view = trimmed(name);
  for (char& letter : view) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return view;
}

std::string split_named(std::string_view name) {
  std::string key = spelling_key(name);
  for (const std::string_view ending : {"set", "data", "images"})
    if (key.ends_with(ending)) key.resize(key.size() - ending.size());
  if (key == "train" || key == "training") return "train";
  if (key == "val" || key == "valid" || key == "validate" || key == "validation" || key == "dev")
    return "validation";
  return key == "test" || key == "testing" || key == "holdout" ? "test" : "";
}

std::optional<size_t> find_spelling(std::span<const std::string> names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, spelling_key(name), spelling_key);
  if (found == names.end()) return {};
  return found - names.begin();
}

std::vector<int> match_classes(std::span<const std::string> set, std::span<const std::string> model) {
  std::vector<int> positions;
  for (const std::string& name : set) {
    const auto found = find_spelling(model, name);
    if (!found) throw unknown_class(name, model);
    positions.push_back(*found);
  }
  return positions;
}

}  // namespace consilium::data
