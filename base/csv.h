#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace consilium {

/// Reads a table as people save it, one row at a time and without copying it.
///
/// Cells are parted by commas, semicolons, tabs or bars, or else by runs of blanks. A byte-order mark, any
/// line ending, blank rows and titles above the header are passed over. Cells lose the blanks around them
/// unless they are quoted, and are otherwise bytes: nothing is decoded. The apostrophe that keeps a formula
/// from running is taken off. Every failure is an InputError that names the file and the line.
class CsvReader {
 public:
  using Row = std::span<const std::string_view>;

  /// The header is the first of the leading rows that `is_header` accepts. Failing that, it is the first
  /// one that is as wide as the table.
  explicit CsvReader(const fs::path& path, const std::function<bool(Row)>& is_header = {});
  /// The same for a table in memory, which must outlive the reader. Messages call it `name`.
  CsvReader(fs::path name, std::string_view text, const std::function<bool(Row)>& is_header);

  const std::vector<std::string>& header() const { return header_; }
  /// For a file without a header: next() starts at the row that was taken for one.
  void read_header_as_row();
  /// The same, with these names for the columns.
  void name_columns(std::vector<std::string> names);
  /// The first column of that name, in any letter case.
  std::optional<size_t> find(std::string_view name) const;
  /// As find(), but a missing column is an error that lists the others.
  size_t column(std::string_view name) const;

  /// Moves to the next row; false at the end. A short row is padded with empty cells, a long one is an error.
  bool next();
  /// The current row, as wide as the header. Valid until next().
  Row row() const { return cells_; }
  std::string_view operator[](size_t column) const { return cells_[column]; }
  /// A cell as a finite number, with a decimal point or a decimal comma.
  double number(size_t column) const;
  /// Where the current row starts, counted from 1.
  size_t line() const { return row_start_.line; }
  /// "PATH, line N: CAUSE".
  InputError error(std::string_view cause) const;

 private:
  struct Place {
    size_t offset = 0;
    size_t line = 1;
  };
  struct Shape {
    size_t rows = 0;
    size_t width = 1;
  };

  void find_header(const std::function<bool(Row)>& is_header);
  bool read_record();
  bool read_filled_record();
  void skip_blanks();
  std::string_view read_plain();
  std::string_view read_quoted();
  Shape commonest_shape(char separator);
  size_t choose_separator();
  bool seek_row(const std::function<bool(Row)>& wanted);

  fs::path path_;
  std::optional<MappedFile> file_;
  std::string_view text_;
  char separator_ = ',';
  Place at_, row_start_;
  std::vector<std::string> header_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
};

/// A cell that a spreadsheet shows as text and that CsvReader gives back exactly. Text that would run as a
/// formula gets an apostrophe in front, also if it has some already. Numbers stay numbers.
std::string csv_cell(std::string_view text);
/// Cells parted by commas, and a line feed.
std::string csv_row(const std::vector<std::string>& cells);

/// Names parted by commas and quoted as in a table, but with no apostrophes: for text that is no file.
std::string comma_list(const std::vector<std::string>& names);

/// The whole text as a finite number.
std::optional<double> parse_number(std::string_view text);

/// Whether two names are equal but for the case of ASCII letters.
bool same_name(std::string_view a, std::string_view b);

}  // namespace consilium
