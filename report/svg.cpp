#include "report/svg.h"

#include <format>

#include "report/table.h"

namespace consilium::report {
namespace {

// Up to six round numbers within the axis.
std::vector<double> ticks(const Axis& axis) {
  const double span = axis.high - axis.low, power = std::pow(10, std::floor(std::log10(span / 5)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1})
    if (span / (factor * power) < 6) step = factor * power;
  if (axis.whole) step = std::max(step, 1.0);
  std::vector<double> values;
  for (auto i = static_cast<int64_t>(std::ceil(axis.low / step - 1e-6)); i <= axis.high / step + 1e-6; ++i)
    values.push_back(i * step);
  return values;
}

std::string tick_label(const Axis& axis, double value) {
  return axis.percent ? std::format("{:g}%", 100 * value) : std::format("{:g}", value);
}

bool is_between(Point first, Point middle, Point last) {
  return (first.x == middle.x && middle.x == last.x && (middle.y - first.y) * (last.y - middle.y) >= 0) ||
         (first.y == middle.y && middle.y == last.y && (middle.x - first.x) * (last.x - middle.x) >= 0);
}

// Where the character with that index starts.
size_t offset_of(std::string_view text, size_t letter) {
  for (size_t offset = 0, letters = 0; offset < text.size(); ++offset) {
    letters += letters_in(text.substr(offset, 1));
    if (letters > letter) return offset;
  }
  return text.size();
}

}  // namespace

std::string_view colour(size_t index) {
  static constexpr std::string_view colours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                 "#56b4e9", "#d55e00", "#5d3a9b", "#8c8c00"};
  return colours[index % std::size(colours)];
}

void Svg::line(const Curve& points, const Pen& pen) {
  body_ += R"(<polyline points=")";
  for (const Point& point : points) body_ += std::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ += std::format(
      R"(" fill="none" stroke="{}" stroke-width="{}" stroke-opacity="{}" stroke-linejoin="round"{}/>)",
      pen.colour, pen.width, pen.opacity, pen.dashed ? R"( stroke-dasharray="4 3")" : "");
}

void Svg::box(const Box& box, std::string_view fill, double opacity, std::string_view tip) {
  body_ += std::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" fill-opacity="{:.2f}")", box.x,
      box.y, box.width, box.height, fill, opacity);
  body_ += tip.empty() ? "/>" : "><title>" + escape_markup(tip) + "</title></rect>";
}

void Svg::dot(Point centre, double radius, std::string_view fill, double opacity) {
  body_ += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}" fill-opacity="{}"/>)",
                       centre.x, centre.y, radius, fill, opacity);
}

void Svg::text(Point place, std::string_view words, const Font& font) {
  const std::string turned = font.degrees == 0 ? ""
                                               : std::format(R"svg( transform="rotate({} {:.1f} {:.1f})")svg",
                                                             font.degrees, place.x, place.y);
  body_ +=
      std::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}" font-size="{}"{}{}>{}</text>)",
                  place.x, place.y + 0.35 * font.size, font.anchor, font.colour, font.size,
                  font.bold ? R"( font-weight="bold")" : "", turned, escape_markup(words));
}

void Svg::insert(Point corner, std::string_view drawing) {
  body_ +=
      std::format(R"svg(<g transform="translate({:.0f} {:.0f})">{}</g>)svg", corner.x, corner.y, drawing);
}

void Svg::key(Point place, std::string_view words, const Pen& pen) {
  line({place, {place.x + 18, place.y}}, pen);
  text({place.x + 24, place.y}, words);
}

std::string Svg::finish(double width, double height, std::string_view title) const {
  return std::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                     R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="Helvetica, Arial, sans-serif" role="img" )"
                     R"(aria-label="{2}"><rect width="100%" height="100%" fill="#fff"/>{3}</svg>)"
                     "\n",
                     width, height, escape_markup(title), body_);
}

Point Plot::place(Point data) const {
  return {box.x + (data.x - x.low) / (x.high - x.low) * box.width,
          box.y + (y.high - data.y) / (y.high - y.low) * box.height};
}

void Plot::draw_x_axis(Svg& svg) const {
  const double bottom = box.y + box.height;
  for (const double value : ticks(x)) {
    const double across = place({value, 0}).x;
    svg.line({{across, box.y}, {across, bottom}}, {rule});
    svg.text({across, bottom + 12}, tick_label(x, value), {"middle", muted, 11});
  }
  svg.line({{box.x, bottom}, {box.x + box.width, bottom}}, {muted});
  svg.text({box.x + box.width / 2, bottom + 30}, x.title, {"middle"});
}

void Plot::draw_y_axis(Svg& svg) const {
  for (const double value : ticks(y)) {
    const double down = place({0, value}).y;
    svg.line({{box.x, down}, {box.x + box.width, down}}, {rule});
    svg.text({box.x - 6, down}, tick_label(y, value), {"end", muted, 11});
  }
  svg.text({box.x - 42, box.y + box.height / 2}, y.title, {.anchor = "middle", .degrees = -90});
}

void Plot::draw_axes(Svg& svg) const {
  draw_y_axis(svg);
  draw_x_axis(svg);
}

void Plot::draw(Svg& svg, const Curve& curve, const Pen& pen) const {
  Curve seen;
  for (const Point& data : curve) {
    const Point point = place(data);
    if (!std::isfinite(point.x + point.y)) continue;
    // The middle of three points on a level or upright line adds nothing.
    if (const size_t count = seen.size(); count > 1 && is_between(seen[count - 2], seen.back(), point)) {
      seen.back() = point;
      continue;
    }
    if (seen.empty() || &data == &curve.back() ||
        std::hypot(point.x - seen.back().x, point.y - seen.back().y) > 0.4)
      seen.push_back(point);
  }
  if (seen.size() == 1) svg.dot(seen.front(), 2.5, pen.colour, pen.opacity);
  if (seen.size() > 1) svg.line(seen, pen);
}

std::string shortened(std::string_view name, size_t most) {
  const size_t letters = letters_in(name);
  if (letters <= most) return std::string(name);
  return std::format("{}…{}", name.substr(0, offset_of(name, most / 2)),
                     name.substr(offset_of(name, letters - (most - 1) / 2)));
}

double text_width(std::string_view words) { return 7.0 * letters_in(words); }

}  // namespace consilium::report
