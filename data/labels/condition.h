#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace consilium::data {

/// A test on a row: clauses `COLUMN OPERATOR VALUE`, joined by "&".
///
/// "=" holds if the cell, or one of the findings that it lists, is the value in any spelling. Several values
/// are parted by "|". "!=" is its opposite. "<", "<=", ">" and ">=" compare numbers.
class Condition {
 public:
  using Row = std::vector<std::string_view>;
  using CellTest = std::function<bool(std::string_view)>;

  /// `column` gives the position of a named column, or throws. Text that is no condition is an InputError.
  Condition(std::string_view text, const std::function<size_t(const std::string&)>& column);

  bool holds(std::span<const std::string_view> row) const;
  /// For all rows of one image, such as one for each box: "!=" must hold in each, and the other clauses
  /// together in one.
  bool holds_for_image(std::span<const Row> rows) const;

  const std::string& text() const { return text_; }
  std::vector<size_t> columns() const;

  struct Stranger {
    size_t column = 0;
    std::string value;
    bool is_alone = false;  ///< No other value of its clause occurs either.
  };
  /// The values that no cell holds, numbers and blanks aside. `any_cell` says whether a cell of a column
  /// passes a test.
  std::vector<Stranger> strangers(const std::function<bool(size_t, const CellTest&)>& any_cell) const;

 private:
  struct Clause {
    size_t column = 0;
    std::string comparison;
    std::vector<std::string> values, keys;
    double number = 0;

    bool holds(std::string_view cell) const;
  };
  std::string text_;
  std::vector<Clause> clauses_;
};

}  // namespace consilium::data
