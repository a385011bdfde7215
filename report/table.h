#pragma once

#include <string>
#include <vector>

#include "statistics/bootstrap.h"

namespace consilium::report {

using statistics::Interval;
using statistics::undefined;

enum class Style {
  text,
  count,
  percent,  ///< 0.951 as 95.1%
  points,   ///< A difference of 0.012 as +1.2
  decimal,
  signed_decimal,
  p_value,
};

struct Column {
  std::string title;
  Style style = Style::text;
};

struct Cell {
  Cell(std::string words) : text(std::move(words)) {}
  Cell(const char* words) : text(words) {}
  Cell(double number, Interval range = {}, double spread = undefined)
      : value(number), interval(range), deviation(spread) {}

  std::string text, remark;  ///< The remark stands under the text, or after it.
  double value = undefined;
  Interval interval;
  double deviation = undefined;
};

/// One table, which can be written for a terminal, a page, a spreadsheet or a paper.
struct Table {
  std::string caption;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  int stressed_row = -1;
};

/// A dash if it is undefined.
std::string format_number(double value, Style style);
/// "93.2 to 96.8". Nothing without width, which says only that all resamples agreed, as they do on 0 of 2.
std::string format_interval(const Interval& interval, Style style);

/// The titles, then the rows, with each cell on one line.
std::vector<std::vector<std::string>> inline_texts(const Table& table);

std::string as_text(const Table& table);
std::string as_html(const Table& table, std::string_view name);
/// With shares to seven digits. Deviations and bounds get columns of their own.
std::string as_csv(const Table& table);

/// Text for HTML or SVG, also within an attribute's quotes.
std::string escape_markup(std::string_view text);
/// The number of characters in UTF-8 text.
size_t letters_in(std::string_view text);

}  // namespace consilium::report
