#pragma once

#include "base/files.h"

namespace consilium::run {

struct WorkerLaunch {
  fs::path work_file;
  fs::path folder;  ///< The work's folder, whose RunLock the caller holds.
  int workers = 1;
  double frozen_seconds = 600;  ///< As in the work.
  int restarts = 3;             ///< In a row, with no more tasks done than before.
};

}  // namespace consilium::run
