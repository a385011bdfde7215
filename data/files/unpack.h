#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::data {

inline constexpr size_t max_table_bytes = size_t{1} << 30;

struct TableText {
  std::string name;  ///< Of the sheet or of the file within an archive; empty for a compressed file.
  std::string text;
};

/// The tables of a compressed file, of an archive, or of a workbook (.xlsx or .ods), whose visible sheets
/// become comma-separated text. None for a plain file. Damage, and more than 1 GiB, are InputErrors that name
/// the file.
std::vector<TableText> unpack_tables(const fs::path& path);

}  // namespace consilium::data
