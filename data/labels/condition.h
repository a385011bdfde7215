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
  /// `column` gives the position of a named column, or throws. Text that is no condition is an InputError.
  Condition(std::string_view text, const std::function<size_t(const std::string&)>& column);

  bool holds(std::span<const std::string_view> row) const;

 private:
  struct Clause {
    size_t column = 0;
    std::string comparison;
    std::vector<std::string> keys;
    double number = 0;

    bool holds(std::string_view cell) const;
  };
  std::vector<Clause> clauses_;
};

}  // namespace consilium::data
