#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "base/log.h"
#include "data/ingest/ingest.h"

namespace consilium::run {

/// The arguments of `run`.
struct RunRequest {
  std::vector<std::string> studies;    ///< Files or built-in names.
  std::vector<std::string> overrides;  ///< KEY=VALUE, for every study.
  std::string data, output;
  data::IngestOptions ingest;  ///< For `data` that is no store.
  std::string scratch, weights_folder;
  int workers = 0;  ///< 0: as suits the machine.
  bool no_report = false;
  bool dry_run = false;
  Log log, results;
};

}  // namespace consilium::run
