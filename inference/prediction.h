#pragma once

#include <string>

#include "inference/image_files.h"
#include "inference/trained.h"

namespace consilium::inference {

struct Predicted {
  /// CSV: id, prediction, p_<class>..., in_training_data and, if fitted, above_threshold.
  std::string table;
  std::string summary;  ///< Lines for the user.
};

/// A table must not take the place of one of the images, or of a run's or a bundle's own file: an InputError.
void check_table_file(const fs::path& path, const ImageFiles& images);

/// With `calibrated`, the probabilities are scaled by the fitted temperature, or each finding's by its own
/// line.
Predicted predict(const Trained& trained, ImageFiles& images, const study::Columns& columns, bool calibrated);

}  // namespace consilium::inference
