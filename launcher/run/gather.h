#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/index.h"
#include "ensemble/predictions.h"
#include "launcher/run/study_job.h"
#include "trainer/model/fit_result.h"

namespace consilium::launcher {

/// For each of a job's fits; none for one that did not finish.
using FitResults = std::vector<std::optional<trainer::FitResult>>;

FitResults read_results(const trainer::Job& job);

/// The predictions of every model that all folds finished, with the images in the order of their ids.
ensemble::Predictions gather_predictions(const StudyJob& made, const FitResults& results,
                                         const data::Index& index);

}  // namespace consilium::launcher
