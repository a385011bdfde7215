#pragma once

#include <string>

#include "base/files.h"

namespace consilium::launcher {

/// What `status` prints: a run's state, progress, time left and failures. It reads only the run folder and
/// Slurm's queue, so it works on any node.
std::string status_text(const fs::path& run);

}  // namespace consilium::launcher
