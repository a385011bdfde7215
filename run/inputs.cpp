#include "run/inputs.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "base/csv.h"
#include "base/error.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::run {
namespace {

/// More would be ids or free text, which a model could learn by heart and a bundle would give away.
constexpr size_t most_categories = 32;

std::string category_of(const std::string& cell, bool is_sex) {
  std::string key = data::spelling_key(cell);
  if (is_sex && (key == "male" || key == "female")) key.resize(1);
  return key;
}

InputError bad_cell(const std::string& column, const std::string& cell, const std::string& wanted) {
  return InputError(
      std::format("the input {} has the value '{}', where it takes {}; mend it or leave it blank", column,
                  data::valid_text(cell), wanted));
}

float number_of(const std::string& column, const std::string& cell) {
  const auto number = data::number_in(cell);
  if (!number || !(std::abs(*number) < 1e18)) throw bad_cell(column, cell, "numbers");
  return static_cast<float>(*number);
}

}  // namespace

std::string usual_name(const std::string& name) {
  for (const char* usual : {"age", "sex", "view"})
    if (data::is_usual_name(name, usual)) return usual;
  return name;
}

Cells input_cells(const std::string& name, std::span<const data::Sample> samples, std::span<const int> rows,
                  std::span<const std::string> kept) {
  auto column = data::find_column(kept, name);
  if (!column) column = data::find_column(kept, usual_name(name));
  if (!column && usual_name(name) != "view") {
    throw InputError(
        std::format("the input {0} is no kept column{1}; read the images with --keep '{0}'", name,
                    kept.empty() ? "" : " (kept: " + comma_list({kept.begin(), kept.end()}) + ")"));
  }
  Cells cells;
  cells.reserve(rows.size());
  for (const int row : rows) cells.push_back(column ? samples[row].columns[*column] : samples[row].view);
  return cells;
}

InputColumn input_column(const std::string& name, const Cells& cells) {
  const bool is_sex = usual_name(name) == "sex";
  std::set<std::string> categories;
  size_t given = 0, numbers = 0;
  for (const std::string& cell : cells) {
    if (data::is_missing(cell)) continue;
    ++given;
    numbers += data::number_in(cell).has_value();
    if (categories.size() <= most_categories) categories.insert(category_of(cell, is_sex));
  }
  if (given == 0) throw InputError("no image has a value for the input " + name);
  if (2 * numbers > given) return {name};
  if (categories.size() > most_categories) {
    throw InputError(std::format("the input {} has more than {} different values, and they are no numbers",
                                 name, most_categories));
  }
  return {name, {categories.begin(), categories.end()}};
}

std::vector<float> encode(const InputColumn& column, const Cells& cells) {
  const bool is_sex = usual_name(column.name) == "sex";
  std::vector<float> values;
  values.reserve(cells.size() * column.width());
  for (const std::string& cell : cells) {
    if (data::is_missing(cell)) {
      values.insert(values.end(), column.width(), NAN);
    } else if (column.categories.empty()) {
      values.push_back(number_of(column.name, cell));
    } else {
      const std::string own = category_of(cell, is_sex);
      if (std::ranges::count(column.categories, own) == 0)
        throw bad_cell(column.name, cell, "what it was trained on: " + comma_list(column.categories));
      for (const std::string& category : column.categories) values.push_back(category == own ? 1 : 0);
    }
  }
  return values;
}

bool can_be_input(const std::string& name, std::span<const data::Sample> samples,
                  std::span<const std::string> kept) {
  std::vector<int> rows(samples.size());
  std::iota(rows.begin(), rows.end(), 0);
  try {
    const Cells cells = input_cells(name, samples, rows, kept);
    return !encode(input_column(name, cells), cells).empty();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace consilium::run
