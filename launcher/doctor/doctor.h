#pragma once

#include "launcher/doctor/finding.h"
#include "run/request.h"

namespace consilium::launcher {

/// Checks all that `run` would need for the request, but its data. It takes little more than `seconds`: a
/// check that has not ended by then is left behind, and becomes a finding. A bad study is an InputError.
Findings examine(const run::RunRequest& request, double seconds);

}  // namespace consilium::launcher
