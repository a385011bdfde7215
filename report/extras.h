#pragma once

#include <string>
#include <utility>
#include <vector>

namespace consilium::report {

struct Epoch {
  int epoch = 0;
  double loss = 0, validation_loss = 0, validation_score = 0;
};

struct LearningCurve {
  std::string member;
  int fold = 0;
  std::vector<Epoch> epochs;
  bool of_findings = false;  ///< Then the score is the mean AU-ROC, and otherwise the accuracy.
};

/// A test image under its Grad-CAM heat map.
struct Overlay {
  std::string png;  ///< The file's bytes.
  std::string model, id, label, prediction;
  double probability = 0;  ///< Of the prediction.
};

/// One task on one worker, in seconds on any common clock.
struct Span {
  std::string worker, task;
  double start = 0, end = 0;
  bool failed = false;
};

/// What report.html shows beside the statistics. An empty part is left out.
struct Extras {
  std::string title;
  std::vector<LearningCurve> curves;
  std::vector<Overlay> overlays;
  std::string audit_json;  ///< The text of the store's audit.json.
  std::vector<Span> timeline;
  /// Whole sentences on data, splits and training. They open the methods section, which goes on with
  /// counts, ensembles and statistics by itself.
  std::vector<std::string> methods;
  /// ScoredRows for a closing table: versions, hardware, hashes.
  std::vector<std::pair<std::string, std::string>> facts;
};

}  // namespace consilium::report
