#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "data/ingest.h"
#include "launcher/commands/command.h"

namespace consilium::launcher {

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
};

/// Adds every option of `run` but -n and --dry-run. Parsing stores them in `into`.
void add_run_options(po::options_description& options, RunRequest& into);

/// Of those, the ones that say how to train and not on what. --device, --precision and --threads become
/// overrides of the [run] table.
void add_training_options(po::options_description& options, RunRequest& into);

/// Of those, --set and --weights-dir.
void add_study_options(po::options_description& options, RunRequest& into);

/// Adds -n and --dry-run.
void add_launch_options(po::options_description& options, RunRequest& into);

}  // namespace consilium::launcher
