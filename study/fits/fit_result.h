#pragma once

#include <optional>
#include <string>
#include <vector>

#include "network/tensors/arrays.h"
#include "study/fits/job.h"

namespace consilium::study {

struct EpochRecord {
  int epoch = 0;  ///< Counts from 1, over all the member's phases.
  double loss = 0, validation_loss = 0;
  double validation_score = 0;  ///< The accuracy or, of findings, the mean AU-ROC, which may be NaN.
};

/// One model's probabilities, row after row in the order of FoldRows.
struct ModelScores {
  std::string model;
  std::vector<float> validation, test;
};

/// What a finished fit leaves beside its model files. It is written last, so it marks the fit as done.
struct FitResult {
  std::vector<ModelScores> scores;
  std::vector<EpochRecord> history;
  int replicas = 1, threads = 1;
  std::string precision, device;
};

/// As the content of a file, which views `result`. `path` is for messages.
network::Arrays result_arrays(const FitResult& result);
FitResult result_from(network::Arrays file, const fs::path& path);

/// Under fits/ in the run folder, named by the fit's key, with a format version.
fs::path result_path(const Job& job, const Fit& fit);
void write_result(const Job& job, const Fit& fit, const FitResult& result);
std::optional<FitResult> read_result(const Job& job, const Fit& fit);
bool is_finished(const Job& job, const Fit& fit);

}  // namespace consilium::study
