#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/csv.h"
#include "data/labels/options.h"

namespace consilium::data {

using Column = std::optional<size_t>;

/// A label table in memory.
class Table {
 public:
  /// Reads the rest of `reader`. `part` names a sheet, or a file within an archive.
  Table(CsvReader& reader, std::string file, std::string part);

  /// As it was given, and with its part.
  const std::string& file() const { return file_; }
  std::string name() const;
  const std::vector<std::string>& header() const { return header_; }
  size_t rows() const { return lines_.size(); }
  std::string_view cell(size_t row, size_t column) const;
  std::string_view cell(size_t row, Column column) const { return column ? cell(row, *column) : ""; }
  size_t line(size_t row) const { return lines_[row]; }
  /// The row that a result of cell() lies in, if it is this table's.
  std::optional<size_t> row_of(std::string_view cell) const;
  /// "NAME, line N: CAUSE".
  InputError error(size_t row, std::string_view cause) const;

  /// The column that `option` names or, without one, that has a usual name for `role`; for the split, also
  /// one that holds only names of splits. "none" gives none. Two columns of that name are an InputError.
  Column column(const std::string& role, const std::string& option = "") const;

  /// The split that its name gives, as "train.csv" and "valid/_classes.csv" do; or empty.
  std::string split_by_name() const;
  /// Adds the column "split", which holds that in each row.
  void add_split_column();

 private:
  std::string file_, part_, split_;
  std::vector<std::string> header_;
  size_t width_ = 0;  ///< Without an added column.
  std::vector<char> text_;
  std::vector<uint32_t> starts_ = {0};  ///< Of each cell in `text_`, and then its end.
  std::vector<uint32_t> lines_;
};

/// Every table of `options.files`, with a split column for those that their names give a split.
std::vector<Table> read_tables(const LabelOptions& options);

}  // namespace consilium::data
