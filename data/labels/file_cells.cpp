#include "data/labels/file_cells.h"

#include <format>

#include "data/files/dicom_export.h"
#include "data/labels/joined_tables.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

std::string tag_of(const ImageFile& file, const std::string& column, bool has_table) {
  if (const auto cell = file.dicom ? dicom_cell(*file.dicom, column) : std::nullopt) return *cell;
  throw InputError(std::format(
      "the model needs the {} of {}; {}", column, file.id,
      has_table ? "no row of --labels names that image" : "give a table of it with --labels FILE"));
}

std::string agreed_cell(const JoinedTables& joined, const std::vector<JoinedTables::Row>& rows, size_t field,
                        const std::string& id) {
  std::string_view agreed;
  for (const JoinedTables::Row& row : rows) {
    if (is_missing(row[field])) continue;
    if (!agreed.empty() && spelling_key(row[field]) != spelling_key(agreed))
      throw joined.error(row[field], std::format("{} has another {} in an earlier row", id,
                                                 joined.layout().fields[field].name));
    agreed = row[field];
  }
  return trimmed(agreed);
}

}  // namespace

std::vector<std::vector<std::string>> cells_of_files(std::span<const ImageFile> files, LabelOptions options) {
  std::vector<Entry> entries(files.size());
  for (size_t file = 0; file < files.size(); ++file) {
    entries[file].sample.id = files[file].id;
    entries[file].path = files[file].path;
    entries[file].dicom = files[file].dicom;
  }
  options.label_column = options.source_column = options.view_column = options.split_column = "none";
  std::optional<JoinedTables> joined;
  if (!options.files.empty()) joined.emplace(entries, options);

  std::vector<std::vector<std::string>> columns(options.keep.size());
  for (int file = 0; file < std::ssize(files); ++file) {
    const auto rows = joined ? joined->rows_of(file) : std::vector<JoinedTables::Row>();
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column].push_back(
          rows.empty() ? tag_of(files[file], options.keep[column], joined.has_value())
                       : agreed_cell(*joined, rows, joined->layout().kept[column], files[file].id));
    }
  }
  return columns;
}

}  // namespace consilium::data
