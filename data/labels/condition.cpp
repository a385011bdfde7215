#include "data/labels/condition.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// A unit may follow, as in "58 years". Words such as "Infant" are not the infinity that they start with.
std::optional<double> leading_number(std::string_view cell) {
  if (const auto whole = number_in(cell)) return whole;
  const std::string text = trimmed(cell);
  const size_t end = text.find_first_not_of("0123456789.,", text.starts_with('-') ? 1 : 0);
  return number_in(text.substr(0, end));
}

std::string cell_key(std::string_view cell) { return is_missing(cell) ? "" : spelling_key(cell); }

bool lists(std::string_view cell, const std::vector<std::string>& keys) {
  const auto is_wanted = [&](std::string_view text) { return std::ranges::count(keys, cell_key(text)) > 0; };
  if (is_wanted(cell)) return true;
  // A comma within a number is its decimal point.
  const size_t separator = cell.find_first_of(number_in(cell) ? "|;" : "|;,");
  return separator != std::string_view::npos &&
         std::ranges::any_of(split_at(cell, cell[separator]), is_wanted);
}

}  // namespace

Condition::Condition(std::string_view text, const std::function<size_t(const std::string&)>& column) {
  const auto bad = [&](const std::string& cause) {
    return InputError("the condition '" + std::string(text) + "' " + cause +
                      "; write, say, view=PA|AP or age>=18");
  };
  for (const std::string& part : split_at(text, '&')) {
    size_t start = part.find_first_of("=<>");
    if (start == 0 || start == std::string::npos) throw bad("needs a column, a comparison and a value");
    const size_t end = start + (part.substr(start + 1, 1) == "=" ? 2 : 1);
    if (part[start] == '=' && part[start - 1] == '!') --start;
    Clause clause{column(trimmed(part.substr(0, start))), part.substr(start, end - start)};
    for (const std::string& value : split_at(part.substr(end), '|')) clause.keys.push_back(cell_key(value));
    if (part[start] == '<' || part[start] == '>') {
      const auto number = leading_number(part.substr(end));
      if (!number) throw bad("compares with something that is not a number");
      clause.number = *number;
    }
    clauses_.push_back(std::move(clause));
  }
}

bool Condition::holds(std::span<const std::string_view> row) const {
  return std::ranges::all_of(clauses_,
                             [&](const Clause& clause) { return clause.holds(row[clause.column]); });
}

bool Condition::Clause::holds(std::string_view cell) const {
  if (comparison[0] == '=' || comparison[0] == '!') return lists(cell, keys) == (comparison[0] == '=');
  const auto value = leading_number(cell);
  if (!value) return false;
  if (*value == number) return comparison.ends_with('=');
  return comparison[0] == '<' ? *value < number : *value > number;
}

}  // namespace consilium::data
