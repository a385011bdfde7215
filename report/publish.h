#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ensemble/fitted.h"
#include "report/extras.h"

namespace consilium::report {

struct Output {
  std::filesystem::path folder;
  /// With it, report.html, figures/ and tables/ are written too. Without it, an outdated report goes.
  std::optional<Extras> report;
  /// Sentences that the reader must see, such as which member failed. They go into every form of the results.
  std::vector<std::string> notes;
};

/// Fits ensembles and calibration, and writes predictions.csv, metrics.json and fitted.json, with
/// auxiliary.csv and images.csv where there is something to put in them. Returns the results as text
/// for standard output.
std::string publish(statistics::Predictions predictions, const std::vector<ensemble::EnsembleSpec>& ensembles,
                    const ensemble::Options& options, const Output& output);

/// The same for new images, with nothing fitted and no fitted.json. `predictions` has one Fold, of test rows
/// only, and each model to report on with what ensemble::apply() gave for `fold`. Classes may be absent.
/// The operating point is that of `fitted`, whatever `options` says.
std::string publish_as_fitted(const statistics::Predictions& predictions, const ensemble::Fitted& fitted,
                              std::optional<int> fold, const ensemble::Options& options,
                              const Output& output);

/// The files that the functions above may replace or remove, predictions.csv first.
std::vector<std::filesystem::path> result_files(const std::filesystem::path& folder);

/// The error for one of those that must be kept.
InputError would_replace(const std::filesystem::path& file);

}  // namespace consilium::report
