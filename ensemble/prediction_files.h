#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ensemble/options.h"
#include "statistics/predictions.h"

namespace consilium::ensemble {

inline constexpr std::string_view predictions_file = "predictions.csv";
/// The rows of auxiliary models: model, fold, split, id, label, target, p.
inline constexpr std::string_view auxiliary_file = "auxiliary.csv";
/// Each image's id, group and kept columns.
inline constexpr std::string_view images_file = "images.csv";

/// A column of predictions.csv, if any finding is not known of any image.
inline constexpr std::string_view unknown_column = "unknown_findings";

/// Writes predictions.csv, and the other two files if they would say anything.
void write_predictions(const std::filesystem::path& folder, const statistics::Predictions& predictions);

/// Reads a table in the form of predictions.csv, from any tool. A column named group, or else one for
/// patients, gives the patients, and further columns are kept. Every model is a member. Training rows are
/// passed over. Anything doubtful, such as a model that lacks rows which the others have, is an InputError.
///
/// Without a `link`, it holds findings if an image has several or an unknown one, or if an image has none and
/// most rows do not add up to 1.
statistics::Predictions read_predictions(const std::filesystem::path& file,
                                         std::optional<targets::Link> link = {});

/// What `combine` starts from.
struct Saved {
  statistics::Predictions predictions;  ///< Without ensembles.
  std::vector<EnsembleSpec> ensembles;
  Options options;
  std::vector<std::string> notes;
};

/// Reads a folder of results, or a table. With a folder's predictions.csv come its patients, kept columns,
/// roles, ensembles and options. A table's `final` is left out, to be made again.
Saved read_saved(const std::filesystem::path& folder_or_file, std::optional<targets::Link> link = {});

}  // namespace consilium::ensemble
