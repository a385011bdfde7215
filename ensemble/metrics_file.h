#pragma once

#include <string>
#include <vector>

#include "ensemble/analysis.h"

namespace consilium::ensemble {

inline constexpr std::string_view metrics_file = "metrics.json";

/// The text of metrics.json, which docs/results.md describes.
std::string metrics_json(const statistics::Predictions& predictions, const Fitted& fitted,
                         const Analysis& analysis, const std::vector<std::string>& notes);

}  // namespace consilium::ensemble
