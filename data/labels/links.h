#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/labels/entry.h"
#include "data/labels/table.h"

namespace consilium::data {

/// A row of a table that speaks of a file.
struct Link {
  int file = 0, row = 0;
  auto operator<=>(const Link&) const = default;
};

/// How one table speaks of the files.
struct Links {
  std::vector<Link> links;  ///< Sorted. Empty only for a sheet whose workbook has another that names images.
  size_t key = 0;           ///< The column that leads to them.
  std::string way;          ///< Such as "names folders".
};

/// Links each table by its finest column: one that names images, studies or patients, by their files, folders
/// or DICOM tags, or one that it shares with a table that is linked. A file of tables that leads to no image
/// is an InputError, and so is a row that could mean several, unless `is_wanted(table, row)` says that it is
/// filtered out.
std::vector<Links> link_tables(std::span<const Table> tables, std::span<const Entry> files,
                               const LabelOptions& options,
                               const std::function<bool(size_t, size_t)>& is_wanted);

}  // namespace consilium::data
