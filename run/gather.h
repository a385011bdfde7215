#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/store/index.h"
#include "run/study_job.h"
#include "statistics/predictions.h"
#include "study/fits/fit_result.h"

namespace consilium::run {

/// For each of a job's fits; none for one that did not finish.
using FitResults = std::vector<std::optional<study::FitResult>>;

FitResults read_results(const study::Job& job);

/// The predictions of every model that all folds finished, with the images in the order of their ids.
statistics::Predictions gather_predictions(const StudyJob& made, const FitResults& results,
                                           const data::Index& index);

}  // namespace consilium::run
