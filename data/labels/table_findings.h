#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/labels/classes.h"
#include "data/labels/joined_tables.h"

namespace consilium::data {

/// Reads an image's findings from all its rows, such as one for each box or reader. A finding is present if
/// any row says so, and otherwise uncertain if any says that.
class TableFindings {
 public:
  /// `cells` are all those of the label column, if the tables have one. `joined` must outlive it.
  TableFindings(const JoinedTables& joined, const std::set<std::string>& cells);

  /// Where each finding has a column. A cell that is no reading is an InputError.
  std::vector<Reading> in_columns(std::span<const JoinedTables::Row> rows);
  /// Where a label column lists them: their names joined by "|", or `no_finding`. Empty if no row has a
  /// label.
  std::string in_lists(std::span<const JoinedTables::Row> rows) const;

  /// The names in one cell of the label column.
  std::vector<std::string> in_cell(const std::string& cell) const;
  /// Sentences on what blank cells were taken for, and on the columns that are no findings.
  std::vector<std::string> notes() const;

 private:
  const JoinedTables& joined_;
  Findings lists_;
  bool commas_part_ = true;    ///< No cell has another separator, so no name is likely to hold a comma.
  bool blank_is_none_ = true;  ///< No cell says "No Finding", so a blank one does.
  bool has_blanks_ = false;
  std::unordered_map<std::string_view, Reading> readings_;  ///< Of the cells seen so far.
};

/// Of two readings of one image.
Reading either(Reading one, Reading other);

}  // namespace consilium::data
