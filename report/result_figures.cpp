#include <algorithm>
#include <format>
#include <numeric>

#include "report/figures.h"
#include "report/metric_columns.h"
#include "report/row_plot.h"
#include "report/tables.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

// A square from 0 to 1, with a legend below it.
class UnitPlot {
 public:
  UnitPlot(const std::string& x, const std::string& y, bool diagonal)
      : plot{{54, 10, 260, 260}, {0, 1, x}, {0, 1, y}} {
    plot.draw_axes(svg);
    if (diagonal) plot.draw(svg, {{0, 0}, {1, 1}}, {muted, 1, true});
  }

  void add(const Curve& curve, const std::string& name, double value, const Pen& pen) {
    if (curve.empty()) return;
    plot.draw(svg, curve, pen);
    svg.key({plot.box.x, bottom_}, shortened(name, 27), pen);
    svg.text({plot.box.x + plot.box.width, bottom_}, format_number(value, Style::decimal), {"end", muted});
    bottom_ += 17;
  }

  std::string finish(std::string_view title) const { return svg.finish(328, bottom_, title); }

  Svg svg;
  Plot plot;

 private:
  double bottom_ = 326;
};

// Draws each class's curve and the micro average, and returns the former.
std::vector<Curve> draw_classes(UnitPlot& figure, const Results& results,
                                Curve (*trace)(std::span<const Ranked>), Binary area) {
  const ScoredRows rows = pooled_test_rows(results.predictions, results.headline());
  const Metrics& metrics = results.headline_result().test.mean;
  std::vector<std::vector<Ranked>> rankings;
  std::vector<Curve> curves;
  for (int k = 0; k < rows.classes; ++k) {
    curves.push_back(trace(rankings.emplace_back(rank(rows, k))));
    figure.add(curves.back(), results.predictions.classes[k], metrics[at(area, k)], {colour(k), 1.8});
  }
  figure.add(trace(merge(rankings)), "micro average", metrics[at(area, Average::micro)], {ink, 1.2, true});
  return curves;
}

void draw_reliability(UnitPlot& figure, const ScoredRows& rows, const std::string& name, double error,
                      std::string_view paint) {
  Curve curve;
  for (const ReliabilityBin& bin : reliability(rows)) {
    curve.push_back({bin.confidence, bin.accuracy});
    figure.svg.dot(figure.plot.place(curve.back()), 1.5 + 7 * std::sqrt(bin.rows / rows.labels.size()), paint,
                   0.7);
  }
  figure.add(curve, name, error, {paint, 1.3});
}

std::string count_text(double images) { return std::format("{:g}", std::round(10 * images) / 10); }

// `share` is of the cell's row, and NaN if that has no images.
void draw_numbered_cell(Svg& svg, const Box& cell, double images, double share) {
  const Point centre{cell.x + cell.width / 2, cell.y + cell.height / 2};
  const std::string_view paint = share > 0.6 ? "#fff" : ink;
  svg.box(cell, colour(0), images > 0 ? 0.05 + 0.95 * share : 0.05);
  svg.text({centre.x, centre.y - 7}, count_text(images), {"middle", paint, 13, true});
  svg.text({centre.x, centre.y + 9}, format_number(share, Style::percent), {"middle", paint, 10});
}

}  // namespace

std::string models_figure(const Results& results) {
  const Shown& lead = lead_metric(results);
  const size_t metric = lead.metric;
  const auto test = [&](size_t m) -> const Estimate& { return results.analysis.models[m].test; };
  if (std::isnan(test(results.analysis.headline).mean[metric])) return {};
  std::vector<size_t> order = display_order(results);
  std::ranges::stable_sort(order, std::greater(), [&](size_t m) { return test(m).mean[metric]; });
  std::vector<std::string> names;
  double low = 1, high = 0;
  for (const size_t m : order) {
    names.push_back(results.predictions.models[m].name);
    low = std::min({low, test(m).mean[metric], test(m).intervals[metric].low});
    high = std::max({high, test(m).mean[metric], test(m).intervals[metric].high});
  }
  Svg svg;
  const Plot plot = row_plot(svg, names,
                             {std::max(low - 0.01, 0.0), std::min(high + 0.01, 1.0),
                              "Test " + in_sentence(lead), lead.column.style == Style::percent});
  for (size_t row = 0; row < order.size(); ++row) {
    const size_t m = order[row];
    const double down = row, value = test(m).mean[metric];
    if (m == results.analysis.headline)
      svg.box({0, plot.place({0, down - 0.5}).y, wide, row_height}, colour(0), 0.09);
    draw_estimate(svg, plot, down, value, test(m).intervals[metric],
                  colour_of(results.predictions.models[m].role));
    draw_row_value(svg, plot, down, format_number(value, lead.column.style));
  }
  return finish_rows(svg, plot, lead.column.title + " of each model");
}

std::string confusion_figure(const Results& results, size_t model) {
  if (results.has_findings()) return {};
  const auto& classes = results.predictions.classes;
  const auto& confusion = results.analysis.models[model].confusion;
  // A large matrix is mostly zeros, and only its other cells are drawn.
  const bool is_large = classes.size() > 20;
  const double side = is_large ? 14 : std::clamp(216.0 / classes.size(), 40.0, 84.0),
               size = side * classes.size();
  double longest = 0;
  for (const auto& name : classes) longest = std::max(longest, text_width(shortened(name, 18)));
  const bool upright = longest > side + 6;
  const double left = longest + 34, top = 30, below = upright ? longest + 14 : 24;
  Svg svg;
  svg.text({left + size / 2, 14}, shortened(results.predictions.models[model].name, 30),
           {"middle", ink, 13, true});
  if (is_large) svg.box({left, top, size, size}, colour(0), 0.05);
  for (size_t label = 0; label < classes.size(); ++label) {
    const std::span row(&confusion[label * classes.size()], classes.size());
    const double middle = (label + 0.5) * side, total = std::reduce(row.begin(), row.end());
    svg.text({left - 8, top + middle}, shortened(classes[label], 18), {"end"});
    svg.text({left + middle, top + size + (upright ? 6 : 12)}, shortened(classes[label], 18),
             {.anchor = upright ? "end" : "middle", .degrees = upright ? -90.0 : 0.0});
    for (size_t k = 0; k < classes.size(); ++k) {
      const Box cell{left + k * side + 1, top + label * side + 1, side - 2, side - 2};
      if (!is_large) {
        draw_numbered_cell(svg, cell, row[k], row[k] / total);
      } else if (row[k] > 0) {
        svg.box(cell, colour(0), 0.15 + 0.85 * row[k] / total, count_text(row[k]));
      }
    }
  }
  svg.text({10, top + size / 2}, "Label", {.anchor = "middle", .colour = muted, .degrees = -90});
  svg.text({left + size / 2, top + size + below + 8}, "Prediction", {"middle", muted});
  return svg.finish(left + size + 14, top + size + below + 22, "Confusion matrix");
}

std::string roc_figure(const Results& results) {
  if (results.has_findings()) return panels_figure(results, Panel::roc);
  UnitPlot figure("1 − specificity", "Sensitivity", true);
  const std::vector<Curve> curves = draw_classes(figure, results, roc_curve, Binary::auroc);
  figure.add(mean_curve(curves, 500), "macro average",
             results.headline_result().test.mean[at(Binary::auroc, Average::macro)], {muted, 1.2});
  return figure.finish("ROC curves");
}

std::string precision_recall_figure(const Results& results) {
  if (results.has_findings()) return panels_figure(results, Panel::precision_recall);
  UnitPlot figure("Recall", "Precision", false);
  draw_classes(figure, results, precision_recall_curve, Binary::aupr);
  return figure.finish("Precision-recall curves");
}

std::string reliability_figure(const Results& results) {
  if (results.has_findings()) return panels_figure(results, Panel::reliability);
  UnitPlot figure("Probability of the prediction", "Share that is right", true);
  const ModelResult& result = results.headline_result();
  ScoredRows rows = pooled_test_rows(results.predictions, results.headline());
  draw_reliability(figure, rows, "as predicted", result.test.mean[at(Overall::ece)], colour(0));
  const auto& calibrations = results.fitted.model(results.headline().name).calibrations;
  auto into = rows.probabilities.begin();
  for (size_t k = 0; k < calibrations.size(); ++k)
    into =
        std::ranges::copy(calibrated(results.headline().folds[k].test, rows.classes, calibrations[k]), into)
            .out;
  draw_reliability(figure, rows, "after temperature scaling", result.calibrated[at(Overall::ece)], colour(1));
  return figure.finish("Reliability curves");
}

std::string weights_figure(const Results& results) {
  const FittedModel& ensemble = results.fitted.model(results.headline().name);
  if (ensemble.members.size() < 2 || std::isnan(ensemble.combiners.front().mean_weight(0))) return {};
  std::vector<std::pair<double, size_t>> means;
  double highest = 0;
  for (size_t m = 0; m < ensemble.members.size(); ++m) {
    double sum = 0;
    for (const Combiner& combiner : ensemble.combiners) {
      sum += combiner.mean_weight(m);
      highest = std::max(highest, combiner.mean_weight(m));
    }
    if (sum > 0) means.emplace_back(sum / ensemble.combiners.size(), m);
  }
  std::ranges::sort(means, std::greater());
  std::vector<std::string> names;
  names.reserve(means.size());
  for (const auto& [mean, m] : means) names.push_back(ensemble.members[m]);
  Svg svg;
  const Plot plot = row_plot(svg, names, {0, highest, "Weight in " + shortened(ensemble.name, 36)});
  for (size_t row = 0; row < means.size(); ++row) {
    const auto [mean, m] = means[row];
    const Point end = plot.place({mean, 1.0 * row});
    svg.box({plot.box.x, end.y - 7, end.x - plot.box.x, 14}, colour(0), 0.45);
    for (const Combiner& combiner : ensemble.combiners)
      svg.dot(plot.place({combiner.mean_weight(m), 1.0 * row}), 2.5, ink, 0.6);
    draw_row_value(svg, plot, row, format_number(mean, Style::decimal));
  }
  return finish_rows(svg, plot, "Ensemble weights");
}

}  // namespace consilium::report
