#include <algorithm>
#include <array>

#include "report/figures.h"
#include "report/finding_tables.h"
#include "report/row_plot.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

constexpr double side = 200;
constexpr size_t panels_in_row = 5;
// In the order of Panel.
constexpr std::array<std::string_view, 3> titles = {"ROC curves", "Precision-recall curves",
                                                    "Reliability curves"};
const Pen guide{muted, 1, true};

std::vector<int> commonest(const Results& results, size_t most) {
  std::vector<int> order = finding_order(results);
  std::erase_if(order, [&](int k) { return results.analysis.findings[k].too_few; });
  order.resize(std::min(order.size(), most));
  return order;
}

// The headline comes last, so that it lies on top.
std::vector<std::pair<size_t, Pen>> drawn_models(const Results& results) {
  std::vector<std::pair<size_t, Pen>> models;
  for (const Baseline& baseline : baselines_of(results))
    models.emplace_back(baseline.model, Pen{colour_of(results.predictions.models[baseline.model].role), 1.2});
  models.emplace_back(results.analysis.headline, Pen{colour(0), 1.8});
  return models;
}

std::string legend(const Results& results, Panel kind) {
  std::vector<std::pair<std::string, Pen>> keys;
  if (kind == Panel::reliability) {
    keys = {{"as predicted", {colour(0), 1.8}}, {"after calibration", {colour(1), 1.8}}, {"perfect", guide}};
  } else {
    for (const auto& [model, pen] : drawn_models(results))
      keys.emplace(keys.begin(), shortened(results.predictions.models[model].name, 21), pen);
    keys.emplace_back("guessing", guide);
  }
  Svg svg;
  for (size_t i = 0; i < keys.size(); ++i) svg.key({20, 60 + 20.0 * i}, keys[i].first, keys[i].second);
  return svg.finish(side, side, "Legend");
}

Plot start_panel(Svg& svg, const Axis& x, const Axis& y) {
  const Plot plot{{50, 26, 138, 132}, x, y};
  plot.draw_axes(svg);
  return plot;
}

void draw_area(Svg& svg, const Results& results, int finding, bool roc) {
  const Plot plot = roc ? start_panel(svg, {0, 1, "1 − specificity"}, {0, 1, "Sensitivity"})
                        : start_panel(svg, {0, 1, "Recall"}, {0, 1, "Precision"});
  const double prevalence = results.analysis.findings[finding].prevalence();
  plot.draw(svg, {{0, roc ? 0 : prevalence}, {1, roc ? 1 : prevalence}}, guide);
  for (const auto& [model, pen] : drawn_models(results)) {
    const FindingCurves& curves = results.analysis.models[model].curves[finding];
    Curve curve = roc ? curves.roc : curves.precision_recall;
    if (roc) curve.insert(curve.begin(), Point());
    plot.draw(svg, curve, pen);
  }
  const double area = results.headline_result().test.mean[at(roc ? Binary::auroc : Binary::aupr, finding)];
  svg.text({side - 10, 13}, format_number(area, Style::decimal), {"end", colour(0), 12, true});
}

void draw_reliability(Svg& svg, const FindingCurves& curves) {
  double top = 1e-3;
  for (const Curve* curve : {&curves.reliability, &curves.calibrated_reliability})
    for (const Point& point : *curve) top = std::max({top, point.x, point.y});
  top = std::min(1.0, 1.08 * top);
  const Plot plot =
      start_panel(svg, {0, top, "Mean probability", true}, {0, top, "Share of positives", true});
  plot.draw(svg, {{0, 0}, {top, top}}, guide);
  for (const auto& [curve, paint] :
       {std::pair{&curves.reliability, colour(0)}, {&curves.calibrated_reliability, colour(1)}}) {
    plot.draw(svg, *curve, {paint, 1.3});
    for (const Point& point : *curve) svg.dot(plot.place(point), 2, paint);
  }
}

}  // namespace

std::string findings_figure(const Results& results) {
  const std::vector<int> shown = commonest(results, most_panels);
  if (shown.empty()) return {};
  const auto models = drawn_models(results);
  std::vector<std::string> names;
  double low = 0.5;
  for (const int k : shown) {
    names.push_back(results.predictions.classes[k]);
    low = std::min(low, results.headline_result().test.intervals[at(Binary::auroc, k)].low);
    for (const auto& [model, pen] : models)
      low = std::min(low, results.analysis.models[model].test.mean[at(Binary::auroc, k)]);
  }
  Svg svg;
  const Plot plot = row_plot(svg, names, {std::max(low - 0.02, 0.0), 1, "Test AU-ROC"});
  plot.draw(svg, {{0.5, plot.y.low}, {0.5, plot.y.high}}, guide);
  Point key{20, plot.box.height + 62};
  for (const auto& [model, pen] : models) {
    const Estimate& test = results.analysis.models[model].test;
    const bool is_headline = model == results.analysis.headline;
    for (size_t row = 0; row < shown.size(); ++row) {
      const size_t metric = at(Binary::auroc, shown[row]);
      draw_estimate(svg, plot, row, test.mean[metric], is_headline ? test.intervals[metric] : Interval(),
                    pen.colour);
      if (is_headline) draw_row_value(svg, plot, row, format_number(test.mean[metric], Style::decimal));
    }
    const std::string name = shortened(results.predictions.models[model].name, 22);
    svg.dot(key, 4, pen.colour);
    svg.text({key.x + 10, key.y}, name);
    key.x += text_width(name) + 30;
  }
  return finish_rows(svg, plot, "AU-ROC of each finding", 22);
}

std::vector<std::string> finding_panels(const Results& results, Panel kind) {
  std::vector<std::string> panels;
  for (const int k : commonest(results, most_panels)) {
    const std::string& name = results.predictions.classes[k];
    Svg svg;
    if (kind == Panel::reliability) {
      draw_reliability(svg, results.headline_result().curves[k]);
    } else {
      draw_area(svg, results, k, kind == Panel::roc);
    }
    svg.text({8, 13}, shortened(name, 19), {"start", ink, 12, true});
    panels.push_back(svg.finish(side, side, std::string(titles[static_cast<size_t>(kind)]) + " of " + name));
  }
  if (!panels.empty()) panels.insert(panels.begin(), legend(results, kind));
  return panels;
}

std::string panels_figure(const Results& results, Panel kind) {
  const std::vector<std::string> panels = finding_panels(results, kind);
  if (panels.empty()) return {};
  Svg svg;
  size_t rows = 0;
  for (size_t i = 0; i < panels.size(); ++i) {
    if (i % panels_in_row == 0) ++rows;
    svg.insert({side * (i % panels_in_row), side * (rows - 1)}, panels[i]);
  }
  return svg.finish(side * std::min(panels.size(), panels_in_row), side * rows,
                    titles[static_cast<size_t>(kind)]);
}

}  // namespace consilium::report
