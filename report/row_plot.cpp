#include "report/row_plot.h"

namespace consilium::report {

Plot row_plot(Svg& svg, const std::vector<std::string>& names, const Axis& axis) {
  double left = 0;
  for (const auto& name : names) left = std::max(left, text_width(shortened(name, 36)) + 20);
  const Plot plot{{left, 8, wide - left - 70, row_height * names.size()}, axis, {names.size() - 0.5, -0.5}};
  plot.draw_x_axis(svg);
  for (size_t row = 0; row < names.size(); ++row)
    svg.text({left - 10, plot.place({0, 1.0 * row}).y}, shortened(names[row], 36), {"end"});
  return plot;
}

void draw_estimate(Svg& svg, const Plot& plot, double row, double value, Interval interval,
                   std::string_view paint) {
  plot.draw(svg, {{interval.low, row}, {interval.high, row}}, {paint, 2});
  svg.dot(plot.place({value, row}), 4, paint);
}

void draw_row_value(Svg& svg, const Plot& plot, double row, const std::string& value) {
  svg.text({wide - 8, plot.place({0, row}).y}, value, {"end", muted});
}

std::string finish_rows(const Svg& svg, const Plot& plot, std::string_view title, double more) {
  return svg.finish(wide, plot.box.height + 52 + more, title);
}

}  // namespace consilium::report
