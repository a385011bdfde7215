#pragma once

#include <string>

#include "inference/image_files.h"
#include "inference/trained.h"

namespace consilium::inference {

struct ExplainOptions {
  std::string output;
  std::string layer;       ///< Empty: each network's last feature maps.
  std::string class_name;  ///< Or a finding's. Empty: the likeliest that is predicted of each image.
  bool maps = false;       ///< Also write the heat alone.
};

/// Writes `output/<id>.png` for each image. An ensemble's heat is the mean of its networks', each scaled to
/// its own peak and weighted as in the ensemble. Returns a CSV table of what was written.
std::string explain(const Trained& trained, ImageFiles& images, const study::Columns& columns,
                    const ExplainOptions& options);

}  // namespace consilium::inference
