#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/labels/table.h"
#include "data/store/sample.h"

namespace consilium::data {

/// What a cell in a finding's column says: 1, 0 or -1, or a word for one of them. A blank cell says absent.
/// Nothing for any other text.
std::optional<Reading> reading_in(std::string_view cell);

/// The names of the columns that each hold one of the findings that the options ask for. Empty if a label
/// column lists the findings, or if the tables have none. May name a column that is missing.
std::vector<std::string> finding_columns(std::span<const Table> tables, const LabelOptions& options);

}  // namespace consilium::data
