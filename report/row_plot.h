#pragma once

#include <string>
#include <vector>

#include "report/svg.h"
#include "report/table.h"

/// A plot with one named row for each entry, from the top, and a value at its right.
namespace consilium::report {

inline constexpr double row_height = 20, wide = 620;

Plot row_plot(Svg& svg, const std::vector<std::string>& names, const Axis& axis);
/// A dot on its interval.
void draw_estimate(Svg& svg, const Plot& plot, double row, double value, Interval interval,
                   std::string_view paint);
void draw_row_value(Svg& svg, const Plot& plot, double row, const std::string& value);
/// `more` is the height of what was drawn below the axis.
std::string finish_rows(const Svg& svg, const Plot& plot, std::string_view title, double more = 0);

}  // namespace consilium::report
