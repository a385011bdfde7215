#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace consilium::data {

/// The position of the column `name`, in any spelling. Failing that, if `name` is image, study, label,
/// patient, source, view, split, sex or age, of a column with one of the usual names for it.
std::optional<size_t> find_column(std::span<const std::string> header, std::string_view name);

/// Whether find_column() would take `column` for `name`.
bool is_usual_name(const std::string& column, std::string_view name);

/// As find_column(), but a missing column is an InputError that lists the others.
size_t column_named(std::span<const std::string> header, std::string_view name);

}  // namespace consilium::data
