#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "data/labels/condition.h"
#include "data/labels/table.h"

namespace consilium::data {

/// A column that is used, in whichever tables have it.
struct Field {
  std::string name;
  std::vector<Column> columns;  ///< For each table.
  bool from_dicom = false;      ///< A DICOM file's tags fill a blank cell.
};

/// Where the label tables keep what, and the options that refer to their columns. All positions count into
/// `fields`.
struct Layout {
  std::vector<Field> fields;
  Column label, patient, source, view, split;
  std::vector<size_t> kept;
  std::vector<size_t> findings;  ///< Where each has a column. There is no `label` then.
  std::vector<Condition> filters;
  std::vector<std::pair<std::string, Condition>> rules;

  bool uses(size_t table, size_t column) const;
};

/// A column that is missing or in doubt, and a bad condition, are InputErrors that name the files. With
/// `has_dicom`, the columns that such files give need not be in a table.
Layout layout_of(std::span<const Table> tables, const LabelOptions& options, bool has_dicom);

/// The names of Layout::kept, as the options spell them.
std::vector<std::string> kept_names(const LabelOptions& options);

}  // namespace consilium::data
