#pragma once

#include <string>

#include "report/extras.h"
#include "report/results.h"

/// Each function gives an SVG drawing, or nothing if it has nothing to show.
namespace consilium::report {

/// Every model's accuracy with its interval.
std::string models_figure(const Results& results);
std::string confusion_figure(const Results& results, size_t model);

/// These show the headline model, on the test rows of all folds together.
std::string roc_figure(const Results& results);
std::string precision_recall_figure(const Results& results);
std::string reliability_figure(const Results& results);
std::string weights_figure(const Results& results);

std::string learning_figure(const std::vector<LearningCurve>& curves);
std::string timeline_figure(const std::vector<Span>& spans);

}  // namespace consilium::report
