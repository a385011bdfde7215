#pragma once

#include "data/labels/entry.h"
#include "data/labels/options.h"

namespace consilium::data {

/// In the note on what --uncertain changed.
inline constexpr auto uncertain_count_as = "uncertain labels count as";

/// Gives every entry a reading of each finding that the options ask for, and names those in the intake. It
/// applies --map and --uncertain, and takes all spellings of a finding for one.
///
/// An entry comes with readings, or with a label that names its findings; the other findings that its source
/// names are then absent. A finding that its source never names is not stated. An unknown name, and too few
/// or too many findings, are InputErrors.
void settle_findings(Intake& intake, const LabelOptions& options);

}  // namespace consilium::data
