#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "cluster/outcome.h"

namespace consilium::cluster {

/// Where the latest start of the workers stands. The coordinator rewrites it as progress.json every
/// `progress_seconds`, so it also shows that rank 0 is alive.
struct Progress {
  double started = 0, time = 0;  ///< Wall times: of the start, which they identify, and of this state.
  Outcome outcome = Outcome::running;
  std::string error;
  int workers = 0;
  int tasks = 0, done = 0, failed = 0;  ///< `failed` includes the tasks that needed a failed one.
  double share = 0, seconds_left = 0;

  struct Running {
    std::string task, host;
    std::vector<int> ranks;
    double share = 0;
  };
  std::vector<Running> running;
};

inline constexpr double progress_seconds = 0.5;

void write_progress(const fs::path& folder, const Progress& progress);
/// Nothing if the file is missing or damaged. A newer format is an InputError.
std::optional<Progress> read_progress(const fs::path& folder);

}  // namespace consilium::cluster
