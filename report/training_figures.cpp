#include <algorithm>
#include <format>
#include <map>

#include "report/figures.h"
#include "report/svg.h"

namespace consilium::report {
namespace {

constexpr double panel_width = 250, panel_height = 190, page_width = 1000;

using Folds = std::vector<const LearningCurve*>;
// A value of each epoch, and its colour.
using Series = std::pair<double Epoch::*, std::string_view>;

// The axis grows to hold the values.
void draw_panel(Svg& svg, Point corner, const Folds& folds, const Axis& axis,
                const std::vector<Series>& series) {
  Plot plot{{corner.x + 54, corner.y + 26, panel_width - 68, panel_height - 70},
            {1, 2, "Epoch", false, true},
            axis};
  std::vector<std::pair<Curve, std::string_view>> curves;
  for (const LearningCurve* fold : folds) {
    for (const auto& [value, paint] : series) {
      Curve& curve = curves.emplace_back(Curve{}, paint).first;
      for (const Epoch& epoch : fold->epochs) {
        if (!std::isfinite(epoch.*value)) continue;
        curve.push_back({1.0 * epoch.epoch, epoch.*value});
        plot.x.high = std::max(plot.x.high, curve.back().x);
        plot.y.low = std::min(plot.y.low, curve.back().y);
        plot.y.high = std::max(plot.y.high, curve.back().y);
      }
    }
  }
  svg.text({plot.box.x + plot.box.width / 2, corner.y + 12}, shortened(folds.front()->member, 30),
           {"middle", ink, 12, true});
  plot.draw_axes(svg);
  for (const auto& [curve, paint] : curves) plot.draw(svg, curve, {paint, 1.2, false, 0.75});
}

// Parts a worker's spans into lanes within which none overlap.
std::vector<std::vector<const Span*>> lanes_of(std::vector<const Span*> spans) {
  std::ranges::stable_sort(spans, {}, &Span::start);
  std::vector<std::vector<const Span*>> lanes;
  for (const Span* span : spans) {
    const auto lane =
        std::ranges::find_if(lanes, [&](const auto& one) { return one.back()->end <= span->start + 1e-3; });
    (lane == lanes.end() ? lanes.emplace_back() : *lane).push_back(span);
  }
  return lanes;
}

}  // namespace

std::string learning_figure(const std::vector<LearningCurve>& curves) {
  std::vector<Folds> members;
  for (const LearningCurve& curve : curves) {
    if (curve.epochs.empty()) continue;
    const auto member =
        std::ranges::find(members, curve.member, [](const auto& folds) { return folds.front()->member; });
    (member == members.end() ? members.emplace_back() : *member).push_back(&curve);
  }
  if (members.empty()) return {};
  const bool with_accuracy = members.size() <= 8;
  const size_t panels = members.size() * (with_accuracy ? 2 : 1);
  const size_t columns = std::min<size_t>(panels, page_width / panel_width);
  size_t drawn = 0;
  const auto next_corner = [&] {
    const size_t row = drawn / columns, column = drawn++ % columns;
    return Point{column * panel_width, 24 + row * panel_height};
  };
  Svg svg;
  svg.key({54, 10}, "training", {colour(0), 2});
  svg.key({144, 10}, "validation", {colour(1), 2});
  for (const Folds& folds : members) {
    draw_panel(svg, next_corner(), folds, {0, 1e-3, "Loss"},
               {{&Epoch::loss, colour(0)}, {&Epoch::validation_loss, colour(1)}});
    if (with_accuracy)
      draw_panel(svg, next_corner(), folds,
                 folds.front()->of_findings ? Axis{0.5, 1, "Mean AU-ROC"} : Axis{0.9, 1, "Accuracy", true},
                 {{&Epoch::validation_score, colour(1)}});
  }
  const size_t rows = (panels + columns - 1) / columns;
  return svg.finish(columns * panel_width, 24 + rows * panel_height, "Learning curves");
}

std::string timeline_figure(const std::vector<Span>& spans) {
  if (spans.empty()) return {};
  const double start = std::ranges::min(spans, {}, &Span::start).start;
  const double seconds = std::max(std::ranges::max(spans, {}, &Span::end).end - start, 1e-3);
  const double unit = seconds > 3 * 3600 ? 3600 : seconds > 300 ? 60 : 1;
  // By length first, so that worker 10 follows worker 9.
  std::map<std::pair<size_t, std::string>, std::vector<const Span*>> workers;
  double left = 0;
  for (const Span& span : spans) {
    workers[{span.worker.size(), span.worker}].push_back(&span);
    left = std::max(left, text_width(shortened(span.worker, 28)) + 16);
  }
  const double height = workers.size() > 32 ? 13 : 28;
  const Plot plot{{left, 6, page_width - left - 20, height * workers.size()},
                  {0, seconds / unit,
                   unit == 1    ? "Seconds"
                   : unit == 60 ? "Minutes"
                                : "Hours"}};
  Svg svg;
  plot.draw_x_axis(svg);
  double top = plot.box.y;
  for (const auto& [name, own] : workers) {
    svg.text({left - 8, top + height / 2}, shortened(name.second, 28), {"end", ink, 11});
    const auto lanes = lanes_of(own);
    const double lane_height = (height - 3) / lanes.size();
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      for (const Span* span : lanes[lane]) {
        const double from = plot.place({(span->start - start) / unit, 0}).x,
                     to = plot.place({(span->end - start) / unit, 0}).x;
        svg.box({from, top + lane * lane_height, std::max(to - from - 1, 0.6), 0.92 * lane_height},
                span->failed ? warning : colour(0), 0.9,
                std::format("{}: {:.1f} s{}", span->task, span->end - span->start,
                            span->failed ? ", failed" : ""));
        if (lane_height > 12 && text_width(span->task) < to - from)
          svg.text({(from + to) / 2, top + (lane + 0.46) * lane_height}, span->task, {"middle", "#fff", 11});
      }
    }
    top += height;
  }
  return svg.finish(page_width, plot.box.height + 50, "Timeline of the workers");
}

}  // namespace consilium::report
