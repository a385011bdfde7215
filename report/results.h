#pragma once

#include <string>
#include <vector>

#include "ensemble/analysis.h"

namespace consilium::report {

/// What tables, figures and sentences are made from.
struct Results {
  const statistics::Predictions& predictions;
  const ensemble::Fitted& fitted;
  ensemble::Analysis analysis;
  bool external = false;  ///< New images, scored with everything as it was fitted.

  const statistics::Model& headline() const { return predictions.models[analysis.headline]; }
  const ensemble::ModelResult& headline_result() const { return analysis.models[analysis.headline]; }
  /// The name of a fold in which ensembles were fitted.
  std::string fitted_fold_name(size_t fold) const {
    return external ? std::to_string(fold) : predictions.fold_name(fold);
  }
};

}  // namespace consilium::report
