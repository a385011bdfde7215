#pragma once

#include <string>
#include <vector>

#include "data/ingest/ingest.h"
#include "inference/trained.h"

namespace consilium::inference {

struct EvaluateOptions {
  std::string data, output;
  data::IngestOptions ingest;   ///< For `data` that is no store.
  std::vector<std::string> by;  ///< As in ensemble::Options.
  std::string unit;             ///< Likewise. Empty: that of the run.
  bool no_report = false;
};

/// Scores a labelled set with nothing fitted anew, and without the images that duplicate the training data,
/// which left-out.csv lists. Writes what a run's results have, and returns the text for standard output.
std::string evaluate(const Trained& trained, const EvaluateOptions& options);

}  // namespace consilium::inference
