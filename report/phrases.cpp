#include "report/phrases.h"

#include <format>

namespace consilium::report {
namespace {

std::string with_interval(double value, const Interval& interval, Style style) {
  const std::string range = format_interval(interval, style);
  return format_number(value, style) + (style == Style::points ? " points" : "") +
         (range.empty() ? "" : " (95% interval " + range + ")");
}

}  // namespace

std::string counted(size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(std::vector<std::string> items, size_t most) {
  if (const size_t count = items.size(); count > most) {
    items.resize(most);
    items.back() = std::format("{} more", count - most + 1);
  }
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text += (i == 0 ? "" : i + 1 == items.size() ? " and " : ", ") + items[i];
  return text;
}

std::string with_interval(const statistics::Estimate& estimate, size_t metric, Style style) {
  return with_interval(estimate.mean[metric], estimate.intervals[metric], style);
}

std::string difference_phrase(const statistics::Difference& difference, Style style) {
  std::string size = with_interval(difference.value, difference.interval, style);
  if (std::isnan(difference.p_holm)) return size;
  return std::format("{}, which {} (adjusted p {})", size,
                     difference.p_holm < 0.05 ? "is unlikely to be chance" : "could be chance",
                     difference.p_holm < 0.001 ? "< 0.001" : std::format("= {:.3f}", difference.p_holm));
}

std::string test_set_phrase(const Results& results) {
  const ensemble::Analysis& analysis = results.analysis;
  const std::string kind = results.external ? "external " : "test ";
  const std::string groups =
      analysis.patients < analysis.units ? " in " + counted(analysis.patients, "patient group") : "";
  if (results.by_image()) return counted(analysis.images, kind + "image") + groups;
  const std::string images = "the means of " + counted(analysis.images, "image");
  // A patient with images of two classes is scored twice.
  if (results.noun() == statistics::patient_unit)
    return std::format("{} ({}{})", counted(analysis.patients, kind + "patient"), images,
                       groups.empty() ? "" : ", in " + counted(analysis.units, "part"));
  return std::format("{} by '{}' ({}){}", counted(analysis.units, kind + "unit"), results.fitted.options.unit,
                     images, groups);
}

}  // namespace consilium::report
