#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace consilium::data {

/// What a cell lists, without brackets, quotes and blank items: a|b, a;b, "a, b", a + b, a line for each,
/// whole numbers between blanks, and the lists of Python, NumPy, JSON, R and SQL. A cell that is no list is
/// its only item, and so is a number with a decimal comma.
std::vector<std::string> items_in(std::string_view cell);

/// Whether the cell cannot be one name that happens to hold a comma, as "Pneumonia, viral" is.
bool is_surely_list(std::string_view cell);

}  // namespace consilium::data
