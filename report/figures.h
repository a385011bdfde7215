#pragma once

#include <string>

#include "report/extras.h"
#include "report/results.h"

/// Each function gives an SVG drawing, or nothing if it has nothing to show.
namespace consilium::report {

/// Every model's accuracy, or with findings its macro AU-ROC, with its interval.
std::string models_figure(const Results& results);
std::string confusion_figure(const Results& results, size_t model);

/// These show the headline model, on the test rows of all folds together.
std::string roc_figure(const Results& results);
std::string precision_recall_figure(const Results& results);
std::string reliability_figure(const Results& results);
std::string weights_figure(const Results& results);

/// The commonest findings' AU-ROC, beside the baselines'.
std::string findings_figure(const Results& results);

inline constexpr size_t most_panels = 23;
enum class Panel { roc, precision_recall, reliability };
/// Small drawings: a legend, and one for each of the commonest findings. A page lets them flow.
std::vector<std::string> finding_panels(const Results& results, Panel kind);
/// Those as one drawing.
std::string panels_figure(const Results& results, Panel kind);

std::string learning_figure(const std::vector<LearningCurve>& curves);
std::string timeline_figure(const std::vector<Span>& spans);

}  // namespace consilium::report
