#pragma once

#include "run/request.h"
#include "run/workers.h"

namespace consilium::run {

/// Checks studies, data and weights as `run` does before any worker starts: bad input is an InputError.
/// Unless `request.dry_run`, it downloads missing weights, makes `request.output` a run folder, where the
/// caller may then put files of its own, and ingests a folder of images into it, under the RunLock.
void check_run(const RunRequest& request);

/// Trains what is not finished, writes the results and passes them to `request.results`. Returns the exit
/// status.
int run_studies(const RunRequest& request, const Workers& workers);

}  // namespace consilium::run
