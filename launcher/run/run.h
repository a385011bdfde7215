#pragma once

#include "launcher/run/request.h"

namespace consilium::launcher {

/// Checks studies, data and weights as `run` does before any worker starts: bad input is an InputError.
/// Unless `request.dry_run`, it downloads missing weights, makes `request.output` a run folder, where the
/// caller may then put files of its own, and ingests a folder of images into it, under the RunLock.
void check_run(const RunRequest& request);

/// Trains what is not finished, writes the results and prints them. Returns the exit status.
int run_studies(const RunRequest& request);

}  // namespace consilium::launcher
