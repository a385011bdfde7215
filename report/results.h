#pragma once

#include <string>
#include <vector>

#include "ensemble/analysis.h"
#include "statistics/units.h"

namespace consilium::report {

/// What tables, figures and sentences are made from.
struct Results {
  const statistics::Predictions& predictions;  ///< With a record for each unit.
  const ensemble::Fitted& fitted;              ///< With the units' calibrations.
  ensemble::Analysis analysis;
  bool external = false;  ///< New images, scored with everything as it was fitted.

  bool has_findings() const { return predictions.has_findings(); }
  bool by_image() const { return fitted.options.unit == statistics::image_unit; }
  /// Otherwise all or nearly all images stand alone, as they do where patients are not known.
  bool has_patients() const { return analysis.patients <= 0.95 * analysis.images; }
  /// What was scored.
  std::string noun() const {
    return by_image() || fitted.options.unit == statistics::patient_unit ? fitted.options.unit : "unit";
  }
  std::string nouns() const { return noun() + "s"; }

  const statistics::Model& headline() const { return predictions.models[analysis.headline]; }
  const ensemble::ModelResult& headline_result() const { return analysis.models[analysis.headline]; }
  /// The name of a fold in which ensembles were fitted.
  std::string fitted_fold_name(size_t fold) const {
    return external ? std::to_string(fold) : predictions.fold_name(fold);
  }
};

}  // namespace consilium::report
