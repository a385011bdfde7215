#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/csv.h"
#include "data/labels/condition.h"
#include "data/labels/options.h"

namespace consilium::data {

using Column = std::optional<size_t>;

/// Where a label table keeps what, and the options that refer to its columns.
struct Layout {
  size_t image = 0;
  Column label, patient, source, view, split;
  std::vector<size_t> kept;
  std::vector<Condition> filters;
  std::vector<std::pair<std::string, Condition>> rules;
};

/// Whether a leading row of the table names its columns, and is no title.
bool is_header(CsvReader::Row row, const LabelOptions& options);

/// A column that is missing or in doubt, and a bad condition, are InputErrors that name the file.
Layout layout_of(const std::vector<std::string>& header, const LabelOptions& options);

/// The names of Layout::kept, as the options spell them.
std::vector<std::string> kept_names(const LabelOptions& options);

}  // namespace consilium::data
