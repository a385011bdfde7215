#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "cluster/progress.h"

namespace consilium::launcher {

/// "42 s", "3 min 20 s" or "2 h 05 min".
std::string duration_text(double seconds);

/// "40% done, 4 of 10 tasks, about 3 min 20 s left".
std::string summary_line(const cluster::Progress& progress);
/// A bar for the whole, then one for each of at most `most` running tasks.
std::vector<std::string> bar_lines(const cluster::Progress& progress, size_t most);

/// A line on a failed or skipped task or fit. Empty for other events.
std::string failure_line(const nlohmann::json& event);
/// A line on a start, an epoch or a finished task. Empty for other events.
std::string routine_line(const nlohmann::json& event);

}  // namespace consilium::launcher
