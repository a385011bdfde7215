#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "statistics/calibration.h"

/// Labels and predictions as the cells of a table.
namespace consilium::statistics {

inline constexpr char finding_separator = '|';
/// The prediction that calls nothing, unless a finding has that name. Then it is empty.
inline constexpr std::string_view no_finding = "No Finding";

/// A row's class, or the findings that it is known to have, as in "Edema|Effusion". Empty if none.
std::string label_text(const std::vector<std::string>& names, const targets::Targets& truth, size_t row);
/// The findings that are not known of a row. Empty if all are.
std::string unknown_text(const std::vector<std::string>& names, const targets::Targets& truth, size_t row);

/// A row's likeliest class or, if the calibration is of findings, those that reach their thresholds. The
/// probabilities are those before calibration.
std::vector<int> called_labels(const Probabilities& probabilities, size_t row, size_t width,
                               const Calibration& calibration);
/// Their names.
std::string prediction_text(const std::vector<std::string>& names, const Probabilities& probabilities,
                            size_t row, const Calibration& calibration);

}  // namespace consilium::statistics
