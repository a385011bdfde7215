#pragma once

#include <string>
#include <string_view>

#include "statistics/curves.h"

namespace consilium::report {

using statistics::Curve;
using statistics::Point;

inline constexpr std::string_view ink = "#1c2733", muted = "#66727f", rule = "#e3e7eb", warning = "#d55e00";
/// Colours that stay apart for readers who are colour-blind. The first is the accent.
std::string_view colour(size_t index);

inline std::string_view colour_of(statistics::Role role) {
  using enum statistics::Role;
  return role == control ? warning : role == clinical ? colour(2) : role == ensemble ? colour(0) : muted;
}

struct Box {
  double x = 0, y = 0, width = 0, height = 0;
};

struct Pen {
  std::string_view colour = ink;
  double width = 1;
  bool dashed = false;
  double opacity = 1;
};

struct Font {
  std::string_view anchor = "start";  ///< Or "middle" or "end".
  std::string_view colour = ink;
  double size = 12;
  bool bold = false;
  double degrees = 0;
};

/// A drawing that stands alone as a file and also goes into a page. All text is escaped.
class Svg {
 public:
  void line(const Curve& points, const Pen& pen);
  void box(const Box& box, std::string_view fill, double opacity = 1, std::string_view tip = {});
  void dot(Point centre, double radius, std::string_view fill, double opacity = 1);
  /// `place` is at the text's middle height.
  void text(Point place, std::string_view words, const Font& font = {});
  /// Another finished drawing.
  void insert(Point corner, std::string_view drawing);
  /// A line of a legend.
  void key(Point place, std::string_view words, const Pen& pen);

  std::string finish(double width, double height, std::string_view title) const;

 private:
  std::string body_;
};

struct Axis {
  double low = 0, high = 1;
  std::string title;
  bool percent = false;
  bool whole = false;  ///< Ticks only at whole numbers.
};

/// Maps data into a box of a drawing.
struct Plot {
  Box box;
  Axis x, y;

  Point place(Point data) const;
  /// Grid lines, numbers and the title.
  void draw_x_axis(Svg& svg) const;
  void draw_y_axis(Svg& svg) const;
  void draw_axes(Svg& svg) const;
  /// Leaves out points that are not finite or too close to be seen.
  void draw(Svg& svg, const Curve& curve, const Pen& pen) const;
};

/// At most that many characters, with an ellipsis in the middle, since names often differ at their end.
std::string shortened(std::string_view name, size_t most);
/// About how wide text of the default size is.
double text_width(std::string_view words);

}  // namespace consilium::report
