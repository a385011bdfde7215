#include "data/labels/condition.h"

#include <algorithm>
#include <format>
#include <optional>

#include "base/csv.h"
#include "base/error.h"
#include "data/text/lists.h"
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

std::string cell_key(std::string_view cell) {
  // NumPy writes 1 as 1.000000000000000000e+00.
  if (const auto number =
          cell.find_first_of("eE") == std::string_view::npos ? std::nullopt : parse_number(cell))
    return std::format("{}", *number);
  return is_missing(cell) ? "" : spelling_key(cell);
}

bool lists(std::string_view cell, std::span<const std::string> keys) {
  if (std::ranges::count(keys, cell_key(cell)) > 0) return true;
  const std::vector<std::string> items = items_in(cell);
  if (items.empty()) return std::ranges::count(keys, "") > 0;
  return std::ranges::any_of(
      items, [&](const std::string& item) { return item.size() < cell.size() && lists(item, keys); });
}

}  // namespace

Condition::Condition(std::string_view text, const std::function<size_t(const std::string&)>& column)
    : text_(text) {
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
    clause.values = split_at(part.substr(end), '|');
    for (const std::string& value : clause.values) clause.keys.push_back(cell_key(value));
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

bool Condition::holds_for_image(std::span<const Row> rows) const {
  bool met = false;
  for (const Row& row : rows) {
    bool all = true;
    for (const Clause& clause : clauses_) {
      const bool excludes = clause.comparison[0] == '!';
      if ((!excludes && (met || !all)) || clause.holds(row[clause.column])) continue;
      if (excludes) return false;
      all = false;
    }
    met |= all;
  }
  return met;
}

std::vector<size_t> Condition::columns() const {
  std::vector<size_t> columns(clauses_.size());
  std::ranges::transform(clauses_, columns.begin(), &Clause::column);
  return columns;
}

std::vector<Condition::Stranger> Condition::strangers(
    const std::function<bool(size_t, const CellTest&)>& any_cell) const {
  std::vector<Stranger> found;
  for (const Clause& clause : clauses_) {
    if (clause.comparison[0] == '<' || clause.comparison[0] == '>') continue;
    std::vector<std::string> absent;
    for (size_t i = 0; i < clause.keys.size(); ++i) {
      const auto has_it = [&](std::string_view cell) {
        return lists(cell, std::span(clause.keys).subspan(i, 1));
      };
      if (!clause.keys[i].empty() && !number_in(clause.keys[i]) && !any_cell(clause.column, has_it))
        absent.push_back(clause.values[i]);
    }
    for (const std::string& value : absent)
      found.push_back({clause.column, value, absent.size() == clause.keys.size()});
  }
  return found;
}

bool Condition::Clause::holds(std::string_view cell) const {
  if (comparison[0] == '=' || comparison[0] == '!') return lists(cell, keys) == (comparison[0] == '=');
  const auto value = leading_number(cell);
  if (!value) return false;
  if (*value == number) return comparison.ends_with('=');
  return comparison[0] == '<' ? *value < number : *value > number;
}

}  // namespace consilium::data
