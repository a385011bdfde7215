#include "data/text/lists.h"

#include <algorithm>

#include "data/text/spelling.h"

namespace consilium::data {
namespace {

constexpr size_t npos = std::string_view::npos;

bool is_quote(char letter) { return letter == '\'' || letter == '"'; }

bool is_bracketed(std::string_view text) {
  if (text.size() < 2) return false;
  const bool tuple = text.starts_with("c(") || (text[0] == '(' && is_quote(text[1]));
  return text.back() == (tuple ? ')' : text[0] == '[' ? ']' : text[0] == '{' ? '}' : '\0');
}

// The coarsest one, so that "Pneumonia, viral|Edema" has two items.
std::string_view separator_in(std::string_view text) {
  for (const std::string_view separator : {"|", ";", "\n", ",", " + "})
    if (text.find(separator) != npos) return separator;
  return text.find_first_not_of("-0123456789[] ") == npos ? " " : ",";
}

// A separator between parentheses, as in "Pneumonia (viral, bacterial)", belongs to its item.
size_t item_size(std::string_view text, std::string_view separator, bool bracketed) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += text[i] == '(' ? 1 : text[i] == ')' && depth > 0 ? -1 : 0;
    if (depth == 0 && (text.substr(i).starts_with(separator) || (bracketed && text[i] == ']'))) return i;
  }
  return text.size();
}

}  // namespace

std::vector<std::string> items_in(std::string_view cell) {
  const std::string whole = trimmed(cell);
  if (whole.find_first_of("|;\n,+ [{('\"") == npos || number_in(whole))
    return std::vector(whole.empty() ? 0 : 1, whole);
  std::string_view text = whole;
  const bool bracketed = is_bracketed(text);
  if (bracketed) text = text.substr(0, text.size() - 1).substr(text[0] == 'c' ? 2 : 1);
  const std::string_view separator = separator_in(text);
  std::vector<std::string> items;
  while (!text.empty()) {
    // Python 2 wrote u'text'.
    const size_t open = text.starts_with("u'") ? 1 : 0;
    const size_t close = is_quote(text[open]) ? text.find(text[open], open + 1) : npos;
    if (text.starts_with(separator)) {
      text.remove_prefix(separator.size());
    } else if (std::string_view(bracketed ? " ,[]" : " ").find(text[0]) != npos) {
      text.remove_prefix(1);
    } else if (close != npos) {
      items.push_back(trimmed(text.substr(open + 1, close - open - 1)));
      text.remove_prefix(close + 1);
    } else {
      const size_t size = item_size(text, separator, bracketed);
      items.push_back(trimmed(text.substr(0, size)));
      text.remove_prefix(size);
    }
  }
  std::erase(items, "");
  return items;
}

bool is_surely_list(std::string_view cell) {
  const std::string text = trimmed(cell);
  const bool quoted = text.size() > 1 && is_quote(text[0]) && text.back() == text[0];
  return quoted || is_bracketed(text) || text.find_first_of("|;\n") != npos;
}

}  // namespace consilium::data
