#include "data/spelling.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <format>
#include <utility>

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

std::string valid_text(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string valid;
  for (auto at = text.begin(); at != text.end();) {
    auto next = at;
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    if (letter == utf::illegal || letter == utf::incomplete || letter == 0)
      valid += std::format("%{:02X}", static_cast<uint8_t>(*at++));
    else
      valid.append(std::exchange(at, next), next);
  }
  return valid;
}

std::string spelling_key(std::string_view name) {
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

bool is_missing(std::string_view cell) {
  const std::string key = spelling_key(cell);
  return key.empty() || key == "na" || key == "n/a" || key == "#n/a" || key == "nan" || key == "null" ||
         key == "?";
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

std::vector<int> match_classes(std::span<const std::string> set, std::span<const std::string> model) {
  std::vector<int> positions;
  for (const std::string& name : set) {
    const std::string key = spelling_key(name);
    const auto found = std::ranges::find(model, key, spelling_key);
    if (found == model.end()) {
      const auto alike = std::ranges::find_if(model, [&](const std::string& other) {
        return key.find(spelling_key(other)) != std::string::npos ||
               spelling_key(other).find(key) != std::string::npos;
      });
      std::string known;
      for (const std::string& other : model) known += (known.empty() ? "'" : ", '") + other + "'";
      throw InputError(
          std::format("the data have the class '{0}', and the model knows {1}. Rename it with --map "
                      "'{0}={2}', or leave it "
                      "out with --map '{0}='",
                      name, known, alike == model.end() ? "CLASS" : *alike));
    }
    positions.push_back(found - model.begin());
  }
  return positions;
}

}  // namespace consilium::data
