#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ensemble/combiner.h"
#include "ensemble/options.h"
#include "statistics/calibration.h"

namespace consilium::ensemble {

struct FittedModel {
  std::string name;
  statistics::Role role = statistics::Role::member;
  std::string repeats;
  std::vector<statistics::Calibration> calibrations;  ///< One for each fold.
  /// The rest is empty unless the model is an ensemble.
  std::string method;
  std::vector<std::string> members;
  std::vector<Combiner> combiners;  ///< One for each fold.
  /// As `calibrations`, for the means over the units that the options name. Empty if those are images.
  std::vector<statistics::Calibration> unit_calibrations;
};

/// Whether it is only another name for its one member.
inline bool is_alias(const FittedModel& model) {
  return model.members.size() == 1 && model.combiners.front().rule == Rule::weighted;
}

/// An ensemble that could not be made.
struct Incomplete {
  std::string name;
  std::vector<std::string> missing;
};

/// One sentence that names what it lacks.
std::string describe(const Incomplete& incomplete);

/// Everything that was chosen on validation rows. It holds no patient's data, so a bundle may carry it.
struct Fitted {
  std::vector<std::string> classes;
  int folds = 0;
  Options options;
  std::vector<EnsembleSpec> specs;        ///< As asked for, with `final`.
  std::vector<FittedModel> models;        ///< An ensemble comes after its members.
  std::vector<std::string> best_members;  ///< In each fold, on validation. Empty without validation rows.
  std::vector<Incomplete> incomplete;
  targets::Link link = targets::Link::softmax;

  /// An unknown or incomplete model is an InputError.
  const FittedModel& model(std::string_view name) const;
};

/// Fits the ensembles, and `final` if no spec has that name, and appends them to `predictions.models`. Then
/// fits every model's calibration. Each fold sees only its own validation rows.
Fitted fit(statistics::Predictions& predictions, const std::vector<EnsembleSpec>& specs,
           const Options& options);

/// The trained models that must be run to get `model` in a fold: itself, unless it is an ensemble.
std::vector<std::string> needed_members(const Fitted& fitted, std::string_view model, int fold);

/// Gives a needed member's probabilities in a fold.
using MemberSource = std::function<statistics::Probabilities(const std::string& member, int fold)>;

/// A model's probabilities for new images, in one fold or as the mean of all folds.
statistics::Probabilities apply(const Fitted& fitted, std::string_view model, std::optional<int> fold,
                                const MemberSource& source);

/// One fold's calibration of single images, or the folds' mean. With findings, `findings` has each one's.
statistics::Calibration calibration_of(const FittedModel& model, std::optional<int> fold);

/// Versioned JSON in a run folder or a bundle.
inline constexpr std::string_view fitted_file = "fitted.json";
void write_fitted(const std::filesystem::path& folder, const Fitted& fitted);
Fitted read_fitted(const std::filesystem::path& folder);

}  // namespace consilium::ensemble
