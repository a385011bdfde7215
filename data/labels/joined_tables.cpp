#include "data/labels/joined_tables.h"

#include <algorithm>
#include <format>
#include <set>

#include "data/files/dicom_export.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

using Row = JoinedTables::Row;

constexpr size_t most_rows_of_an_image = 10'000;

// One row, or two if they disagree.
std::vector<Row> merged(const Row& left, const Row& right) {
  std::vector<Row> rows = {left, left};
  for (size_t field = 0; field < left.size(); ++field) {
    if (right[field].data() == nullptr) continue;
    if (left[field].data() == nullptr || is_missing(left[field]))
      rows[0][field] = rows[1][field] = right[field];
    else if (!is_missing(right[field]))
      rows[1][field] = right[field];
  }
  if (rows[0] == rows[1]) rows.pop_back();
  return rows;
}

}  // namespace

JoinedTables::JoinedTables(std::span<const Entry> files, const LabelOptions& options)
    : files_(files),
      tables_(read_tables(options)),
      layout_(layout_of(tables_, options,
                        std::ranges::any_of(files, [](const Entry& file) { return file.dicom != nullptr; }))),
      links_(link_tables(tables_, files, options,
                         [this](size_t table, size_t row) { return is_wanted(table, row); })),
      dicom_cells_(layout_.fields.size()) {
  for (size_t field = 0; field < layout_.fields.size(); ++field) {
    if (!layout_.fields[field].from_dicom) continue;
    for (const Entry& file : files)
      dicom_cells_[field].push_back(file.dicom ? *dicom_cell(*file.dicom, layout_.fields[field].name) : "");
  }
}

std::span<const Link> JoinedTables::links_of(size_t table, int file) const {
  return std::ranges::equal_range(links_[table].links, file, {}, &Link::file);
}

Row JoinedTables::fields_of(size_t table, size_t row) const {
  Row cells(layout_.fields.size());
  for (size_t field = 0; field < cells.size(); ++field)
    if (const Column column = layout_.fields[field].columns[table])
      cells[field] = tables_[table].cell(row, *column);
  return cells;
}

std::vector<Row> JoinedTables::rows_of(int file) const {
  std::vector<Row> rows;
  for (size_t table = 0; table < tables_.size(); ++table) {
    const std::span<const Link> links = links_of(table, file);
    if (links.empty()) continue;
    if (rows.empty()) rows.emplace_back(layout_.fields.size());
    std::vector<Row> wider;
    std::set<Row> own, seen;
    for (const Link& link : links) {
      const auto [right, is_new] = own.insert(fields_of(table, link.row));
      for (size_t left = 0; is_new && left < rows.size(); ++left)
        for (Row& row : merged(rows[left], *right))
          if (seen.insert(row).second) wider.push_back(std::move(row));
      if (wider.size() > most_rows_of_an_image)
        throw tables_[table].error(link.row, std::format("{} has more than {} rows; see --image-column",
                                                         files_[file].sample.id, most_rows_of_an_image));
    }
    rows = std::move(wider);
  }
  for (Row& row : rows)
    for (size_t field = 0; field < row.size(); ++field)
      if (!dicom_cells_[field].empty() && is_missing(row[field])) row[field] = dicom_cells_[field][file];
  return rows;
}

bool JoinedTables::is_wanted(size_t table, size_t row) const {
  if (layout_.filters.empty()) return true;
  const Row cells = fields_of(table, row);
  const auto is_absent = [&](size_t field) { return cells[field].data() == nullptr; };
  return std::ranges::all_of(layout_.filters, [&](const Condition& filter) {
    return std::ranges::any_of(filter.columns(), is_absent) || filter.holds(cells);
  });
}

bool JoinedTables::any_cell(size_t field, const Condition::CellTest& test) const {
  for (size_t table = 0; table < tables_.size(); ++table) {
    const Column column = layout_.fields[field].columns[table];
    for (size_t row = 0; column && row < tables_[table].rows(); ++row)
      if (test(tables_[table].cell(row, *column))) return true;
  }
  return std::ranges::any_of(dicom_cells_[field], test);
}

std::string JoinedTables::place(size_t table, size_t row) const {
  return std::format("{}line {}", tables_.size() > 1 ? tables_[table].name() + ", " : "",
                     tables_[table].line(row));
}

std::string JoinedTables::text(std::string_view cell) const {
  std::string value = trimmed(cell);
  if (valid_text(value) != value)
    throw error(cell, "'" + valid_text(value) + "' is not UTF-8; save the table as 'CSV UTF-8'");
  return is_missing(value) ? "" : value;
}

InputError JoinedTables::error(std::string_view cell, const std::string& cause) const {
  for (const Table& table : tables_)
    if (const auto row = table.row_of(cell)) return table.error(*row, cause);
  return InputError{cause};
}

}  // namespace consilium::data
