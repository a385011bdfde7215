#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/labels/layout.h"
#include "data/labels/links.h"

namespace consilium::data {

/// All that the label tables say of each file. The files must outlive it.
class JoinedTables {
 public:
  /// A cell for each of the layout's fields. The cell is a null view if no table says anything of it.
  using Row = Condition::Row;

  JoinedTables(std::span<const Entry> files, const LabelOptions& options);

  std::span<const Entry> files() const { return files_; }
  const std::vector<Table>& tables() const { return tables_; }
  const std::vector<Links>& links() const { return links_; }
  const Layout& layout() const { return layout_; }

  /// The file's distinct rows, such as one for each box, with the columns of all tables side by side. Where
  /// two tables disagree, each gets a row. The file's findings are those of all these rows.
  std::vector<Row> rows_of(int file) const;
  /// The rows of one table that speak of the file.
  std::span<const Link> links_of(size_t table, int file) const;

  /// Whether a table's row meets those filters whose columns the table has.
  bool is_wanted(size_t table, size_t row) const;
  /// Whether a cell of the field passes the test, in any row of any table.
  bool any_cell(size_t field, const Condition::CellTest& test) const;
  /// "line N", with the table's name if there are several.
  std::string place(size_t table, size_t row) const;
  /// A cell of rows_of(), trimmed; empty if it counts as blank. One that is not UTF-8 is an InputError.
  std::string text(std::string_view cell) const;
  /// Names the table and the line of a cell of rows_of().
  InputError error(std::string_view cell, const std::string& cause) const;

 private:
  Row fields_of(size_t table, size_t row) const;

  std::span<const Entry> files_;
  std::vector<Table> tables_;
  Layout layout_;
  std::vector<Links> links_;
  std::vector<std::vector<std::string>> dicom_cells_;  ///< For each field that has them, for each file.
};

}  // namespace consilium::data
