#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/labels/options.h"

namespace consilium::data {

/// The names that --findings lists, parted by bars or else by commas. Empty for "all". An option that lists
/// nothing is an InputError.
std::vector<std::string> wanted_findings(const LabelOptions& options);

/// Whether a label, such as "No Finding" or "normal", says that an image has no finding.
bool means_no_finding(std::string_view name);

}  // namespace consilium::data
