#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "statistics/predictions.h"

namespace consilium::statistics {

/// What is scored: an image, a patient, or the images of a patient that share a kept column's value.
inline constexpr std::string_view image_unit = "image", patient_unit = "patient";

/// The kept column that `unit` names; none for an image or a patient. Any other name is an InputError.
std::optional<size_t> unit_column(const std::string& unit, const std::vector<std::string>& columns);

struct Units {
  /// With a record for each unit, whose probabilities are the means over its images.
  Predictions predictions;
  /// Of those with test rows: units whose images disagree in a known label, and the column's values that
  /// several patients have.
  int disagreeing = 0, shared_values = 0;
};

/// A unit has a finding if any of its images has it, and lacks it if all are known to. Images of different
/// classes have no common label, so they form a unit for each class. No unit spans folds or splits.
Units by_unit(const Predictions& predictions, const std::string& unit);

}  // namespace consilium::statistics
