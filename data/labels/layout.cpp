#include "data/labels/layout.h"

#include <algorithm>

#include "data/files/dicom_export.h"
#include "data/labels/finding_columns.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// Two columns that could each hold the labels may well disagree.
void check_one_label_column(const Table& table, size_t chosen) {
  std::vector<std::string> header = table.header();
  const std::string name = std::exchange(header[chosen], "");
  if (const Column other = find_column(header, "label"); other && spelling_key(name) != "label")
    throw InputError(table.name() + ": both '" + name + "' and '" + header[*other] +
                     "' could hold the labels; choose with --label-column");
}

struct Fields {
  std::span<const Table> tables;
  bool has_dicom;
  std::vector<Field>& fields;

  Column find(const std::string& role, const std::string& option) {
    if (option == "none") return {};
    Field field{option.empty() ? role : option};
    for (const Table& table : tables) field.columns.push_back(table.column(role, option));
    field.from_dicom = has_dicom && dicom_cell({}, field.name);
    if (std::ranges::none_of(field.columns, &Column::has_value) && !field.from_dicom) {
      if (!option.empty()) throw unknown(option);
      return {};
    }
    fields.push_back(std::move(field));
    return fields.size() - 1;
  }

  size_t named(const std::string& name) {
    if (const Column field = find(name, "")) return *field;
    throw unknown(name);
  }

  InputError unknown(const std::string& name) const {
    std::string files;
    std::vector<std::string> known;
    for (const Table& table : tables) {
      files += (files.empty() ? "" : ", ") + table.name();
      for (const std::string& column : table.header())
        if (std::ranges::count(known, column) == 0) known.push_back(column);
    }
    return InputError(files + ": " + unknown_name("column", name, known).what());
  }
};

// Given by its name, "label" does not stand for "class" in another table.
void keep_exact_name(Field& field, std::span<const Table> tables) {
  const auto is_exact = [&](const Table& table) {
    return find_spelling(table.header(), field.name).has_value();
  };
  if (std::ranges::none_of(tables, is_exact)) return;
  for (size_t table = 0; table < tables.size(); ++table)
    if (!is_exact(tables[table])) field.columns[table].reset();
}

}  // namespace

bool Layout::uses(size_t table, size_t column) const {
  return std::ranges::any_of(fields, [&](const Field& field) { return field.columns[table] == column; });
}

Layout layout_of(std::span<const Table> tables, const LabelOptions& options, bool has_dicom) {
  Layout layout;
  Fields fields{tables, has_dicom, layout.fields};
  const auto has_image_column = [&](const Table& table) {
    return table.column("image", options.image_column).has_value();
  };
  if (!options.image_column.empty() && std::ranges::none_of(tables, has_image_column))
    throw fields.unknown(options.image_column);
  const bool gives_labels = options.rules.empty() && options.label.empty() && options.label_pattern.empty();
  if (gives_labels && !options.findings.empty())
    for (const std::string& name : finding_columns(tables, options))
      layout.findings.push_back(fields.named(name));
  if (gives_labels && layout.findings.empty()) layout.label = fields.find("label", options.label_column);
  if (layout.label && !options.label_column.empty()) keep_exact_name(layout.fields[*layout.label], tables);
  for (size_t table = 0; table < tables.size() && layout.label && options.label_column.empty(); ++table)
    if (const Column column = layout.fields[*layout.label].columns[table])
      check_one_label_column(tables[table], *column);
  layout.patient = fields.find("patient", options.patient_column);
  layout.source = fields.find("source", options.source_column);
  layout.view = fields.find("view", options.view_column);
  layout.split = fields.find("split", options.split_column);
  const auto named = [&](const std::string& name) { return fields.named(name); };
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
}

std::vector<std::string> kept_names(const LabelOptions& options) {
  std::vector<std::string> names;
  for (const std::string& list : options.keep)
    std::ranges::copy(split_at(valid_text(list), ','), std::back_inserter(names));
  return names;
}

}  // namespace consilium::data
