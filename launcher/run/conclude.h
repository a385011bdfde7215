#pragma once

#include "launcher/run/machine.h"
#include "launcher/run/prepare.h"

namespace consilium::launcher {

/// Writes a trained study's manifest, predictions, metrics and, unless the request says not to, its report.
/// Prints the results on standard output. Returns whether every member finished.
bool conclude(const StudyRun& run, const data::Store& store, const Machine& machine,
              const RunRequest& request);

}  // namespace consilium::launcher
