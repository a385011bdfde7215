#include "launcher/launch/progress_text.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

namespace consilium::launcher {
namespace {

using nlohmann::json;

std::string bar(double share) {
  constexpr int cells = 20;
  const int filled = std::clamp(share, 0.0, 1.0) * cells;
  return std::format("[{:.<{}}]", std::string(filled, '#'), cells);
}

int percent(double share) { return static_cast<int>(share * 100 + 1e-6); }

std::string text_of(const json& event, const char* key) {
  const json value = event.value(key, json());
  if (value.is_number_float()) return std::format("{:.4f}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "-" : value.dump();
}

std::string fit_name(const json& event) {
  return text_of(event, "member") + " fold " + text_of(event, "fold");
}

/// Every rank of a task reports its end, and one of them speaks for all.
bool ends_task(const json& event, const char* outcome) {
  return event["event"] == "task_end" && event.value("replica", 0) == 0 &&
         event.value("outcome", "") == outcome;
}

}  // namespace

std::string duration_text(double seconds) {
  const long whole = std::lround(std::max(seconds, 0.0));
  if (whole < 60) return std::format("{} s", whole);
  if (whole < 3600) return std::format("{} min {:02} s", whole / 60, whole % 60);
  return std::format("{} h {:02} min", whole / 3600, whole % 3600 / 60);
}

std::string summary_line(const cluster::Progress& progress) {
  std::string line =
      std::format("{}% done, {} of {} tasks", percent(progress.share), progress.done, progress.tasks);
  if (progress.failed > 0) line += std::format(", {} failed", progress.failed);
  if (progress.outcome == cluster::Outcome::running)
    line += ", about " + duration_text(progress.seconds_left) + " left";
  return line;
}

std::vector<std::string> bar_lines(const cluster::Progress& progress, size_t most) {
  std::vector<std::string> lines = {bar(progress.share) + " " + summary_line(progress)};
  for (const auto& [task, host, ranks, share] : progress.running) {
    if (lines.size() > most) {
      lines.push_back(std::format("and {} more", progress.running.size() - most));
      break;
    }
    const std::string workers = ranks.size() > 1 ? std::format(", {} replicas", ranks.size()) : "";
    lines.push_back(std::format("{} {:3}% {} (rank {} on {}{})", bar(share), percent(share), task,
                                ranks.at(0), host, workers));
  }
  return lines;
}

std::string failure_line(const json& event) {
  if (event["event"] == "fit_failed") return fit_name(event) + " failed: " + text_of(event, "error");
  if (event["event"] == "task_skipped")
    return text_of(event, "task") + " cannot run without " + text_of(event, "needs");
  if (ends_task(event, "incomplete")) return text_of(event, "task") + " failed: " + text_of(event, "error");
  return "";
}

std::string routine_line(const json& event) {
  if (event["event"] == "start") {
    const int workers = event.value("workers", 1), tasks = event.value("tasks", 0),
              done = event.value("done", 0);
    return std::format("training on {} worker{}: {} of {} tasks to do", workers, workers == 1 ? "" : "s",
                       tasks - done, tasks);
  }
  if (event["event"] == "epoch") {
    const bool has_findings = event.contains("validation_auroc");
    return std::format("{} epoch {}: loss {}, validation loss {}, validation {} {}", fit_name(event),
                       text_of(event, "epoch"), text_of(event, "loss"), text_of(event, "validation_loss"),
                       has_findings ? "mean AU-ROC" : "accuracy",
                       text_of(event, has_findings ? "validation_auroc" : "validation_accuracy"));
  }
  if (event["event"] == "probe") {
    return std::format("{}: penalty {:.3g}, validation loss {}", fit_name(event), event.value("penalty", 0.0),
                       text_of(event, "validation_loss"));
  }
  if (!ends_task(event, "done")) return "";
  return std::format("finished {} in {}", text_of(event, "task"), duration_text(event.value("seconds", 0.0)));
}

}  // namespace consilium::launcher
