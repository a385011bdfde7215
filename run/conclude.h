#pragma once

#include "run/machine.h"
#include "run/prepare.h"
#include "run/workers.h"

namespace consilium::run {

/// Writes a trained study's manifest, predictions, metrics and, unless the request says not to, its report.
/// Passes the results to `request.results`. Returns whether every member finished.
bool conclude(const StudyRun& run, const data::Store& store, const Machine& machine,
              const RunRequest& request, const Workers& workers);

}  // namespace consilium::run
