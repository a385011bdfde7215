#include <algorithm>
#include <format>
#include <map>

#include "report/figures.h"
#include "report/svg.h"

namespace consilium::report {
namespace {

constexpr double panel_width = 250, panel_height = 190, page_width = 1000;

void draw_member(Svg& svg, Point corner, const std::vector<const LearningCurve*>& folds) {
  Plot plot{{corner.x + 54, corner.y + 26, panel_width - 68, panel_height - 70},
            {1, 2, "Epoch", false, true},
            {0, 1e-3, "Loss"}};
  for (const LearningCurve* fold : folds) {
    for (const Epoch& epoch : fold->epochs) {
      plot.x.high = std::max<double>(plot.x.high, epoch.epoch);
      for (const double loss : {epoch.loss, epoch.validation_loss})
        if (std::isfinite(loss)) plot.y.high = std::max(plot.y.high, 1.05 * loss);
    }
  }
  svg.text({plot.box.x + plot.box.width / 2, corner.y + 12}, shortened(folds.front()->member, 30),
           {"middle", ink, 12, true});
  plot.draw_axes(svg);
  for (const LearningCurve* fold : folds) {
    Curve training, validation;
    for (const Epoch& epoch : fold->epochs) {
      training.push_back({1.0 * epoch.epoch, epoch.loss});
      validation.push_back({1.0 * epoch.epoch, epoch.validation_loss});
    }
    plot.draw(svg, training, {colour(0), 1.2, false, 0.7});
    plot.draw(svg, validation, {colour(1), 1.2, false, 0.8});
  }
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
  std::vector<std::vector<const LearningCurve*>> members;
  for (const LearningCurve& curve : curves) {
    if (curve.epochs.empty()) continue;
    const auto member =
        std::ranges::find(members, curve.member, [](const auto& folds) { return folds.front()->member; });
    (member == members.end() ? members.emplace_back() : *member).push_back(&curve);
  }
  if (members.empty()) return {};
  const size_t columns = std::min<size_t>(members.size(), page_width / panel_width);
  const size_t rows = (members.size() + columns - 1) / columns;
  Svg svg;
  svg.key({54, 10}, "training", {colour(0), 2});
  svg.key({144, 10}, "validation", {colour(1), 2});
  for (size_t m = 0; m < members.size(); ++m) {
    const size_t row = m / columns;
    draw_member(svg, {m % columns * panel_width, 24 + row * panel_height}, members[m]);
  }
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
                span->failed ? warning : colour(0), 0.7,
                std::format("{}: {:.1f} s{}", span->task, span->end - span->start,
                            span->failed ? ", failed" : ""));
      }
    }
    top += height;
  }
  return svg.finish(page_width, plot.box.height + 50, "Timeline of the workers");
}

}  // namespace consilium::report
