#pragma once

#include <vector>

#include "statistics/calibration.h"

namespace consilium::ensemble {

/// Each finding's calibration and threshold, from one fold's validation rows. Both are drawn towards what
/// suits all findings. A threshold aims at the highest MCC, and a finding without rows has none.
std::vector<statistics::FindingCalibration> calibrate_findings(const statistics::Probabilities& probabilities,
                                                               const targets::Targets& truth);

}  // namespace consilium::ensemble
