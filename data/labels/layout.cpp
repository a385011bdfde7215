#include "data/labels/layout.h"

#include <algorithm>

#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// Two columns that could each hold the labels may well disagree.
void check_one_label_column(std::vector<std::string> header, size_t chosen) {
  const std::string name = std::exchange(header[chosen], "");
  if (const Column other = find_column(header, "label"); other && spelling_key(name) != "label")
    throw InputError("both '" + name + "' and '" + header[*other] +
                     "' could hold the labels; choose with --label-column");
}

Column alone_with_its_name(const std::vector<std::string>& header, Column column) {
  if (column && std::ranges::count(header, header[*column]) > 1)
    throw InputError("two columns are named '" + header[*column] + "'; rename one");
  return column;
}

}  // namespace

bool is_header(CsvReader::Row row, const LabelOptions& options) {
  if (!options.header.empty()) return true;
  const std::vector<std::string> names(row.begin(), row.end());
  const bool is_title = std::ranges::count(names, "") + 1 >= std::ssize(names);
  return !is_title && find_column(names, options.image_column.empty() ? "image" : options.image_column);
}

Layout layout_of(const std::vector<std::string>& header, const LabelOptions& options) try {
  const auto named = [&](const std::string& name) {
    return *alone_with_its_name(header, column_named(header, name));
  };
  const auto role = [&](const char* name, const std::string& option) -> Column {
    if (option == "none") return {};
    return option.empty() ? alone_with_its_name(header, find_column(header, name)) : named(option);
  };
  const Column image = role("image", options.image_column);
  if (!image)
    throw InputError(
        "no column has a usual name for images, such as 'path'. Name it with --image-column, "
        "or name the columns of a table without a header, as in --header patient,image,label");
  Layout layout{*image,
                role("label", options.label_column),
                role("patient", options.patient_column),
                role("source", options.source_column),
                role("view", options.view_column),
                role("split", options.split_column)};
  if (layout.label && options.label_column.empty() && options.rules.empty() && options.label.empty())
    check_one_label_column(header, *layout.label);
  for (const std::string& name : kept_names(options)) layout.kept.push_back(named(name));
  for (const std::string& text : options.where) layout.filters.emplace_back(text, named);
  for (const std::string& text : options.rules) {
    const size_t colon = text.find(':');
    if (colon == 0 || colon == std::string::npos)
      throw InputError("--class '" + text + "' must be CLASS:CONDITION, as in Sick:Pneumonia=1");
    layout.rules.emplace_back(valid_text(trimmed(text.substr(0, colon))),
                              Condition(text.substr(colon + 1), named));
  }
  return layout;
} catch (const InputError& error) {
  throw InputError(options.file + ": " + error.what());
}

std::vector<std::string> kept_names(const LabelOptions& options) {
  std::vector<std::string> names;
  for (const std::string& list : options.keep)
    std::ranges::copy(split_at(valid_text(list), ','), std::back_inserter(names));
  return names;
}

}  // namespace consilium::data
