#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "ensemble/fitted.h"
#include "inference/model_input.h"
#include "run/manifest.h"

namespace consilium::inference {

/// Which model of a run to use, and where.
struct Choice {
  std::string model;  ///< Empty: `final`, or what a bundle was made for.
  std::optional<int> fold;
  std::string device = "auto";
  std::string precision;  ///< Empty: that of the run, where the hardware has it.
};

/// One trained model in one fold.
struct Part {
  run::SavedModel saved;
  int fold = 0;
  fs::path file;
};

/// A chosen model of a run folder or a bundle.
struct Trained {
  fs::path folder;
  run::Manifest manifest;
  ensemble::Fitted fitted;
  Choice choice;            ///< With the model named.
  std::vector<int> folds;   ///< The chosen one, or all.
  std::vector<Part> parts;  ///< What must be run, with each member's folds together.
  Log log;

  const std::vector<std::string>& classes() const { return manifest.classes; }
  statistics::Calibration calibration() const;
  /// Whether some part blacks out all but the lungs.
  bool needs_lungs() const;
};

inline ModelInput input_of(const run::SavedModel& model) {
  return {model.height, model.width, model.preprocess};
}

/// An unfinished run, an unknown model or fold, or a missing file is an InputError.
Trained open_trained(const fs::path& folder, Choice choice, Log log);

}  // namespace consilium::inference
