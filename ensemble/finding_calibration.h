#pragma once

#include <vector>

#include "statistics/calibration.h"

namespace consilium::ensemble {

/// Each finding's calibration and threshold, from one fold's validation rows. Both are drawn towards what
/// suits all findings. A threshold aims at the highest MCC, and is one half for a finding without rows.
std::vector<statistics::FindingCalibration> calibrate_findings(const statistics::Probabilities& probabilities,
                                                               const targets::Targets& truth);

}  // namespace consilium::ensemble
