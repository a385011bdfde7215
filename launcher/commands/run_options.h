#pragma once

#include "launcher/commands/command.h"
#include "run/request.h"

namespace consilium::launcher {

/// Adds every option of `run` but -n and --dry-run. Parsing stores them in `into`.
void add_run_options(po::options_description& options, run::RunRequest& into);

/// Of those, the ones that say how to train and not on what. --device, --precision and --threads become
/// overrides of the [run] table.
void add_training_options(po::options_description& options, run::RunRequest& into);

/// Of those, --device and --precision.
void add_device_options(po::options_description& options, run::RunRequest& into);

/// Of those, --set and --weights-dir.
void add_study_options(po::options_description& options, run::RunRequest& into);

/// Adds -n and --dry-run.
void add_launch_options(po::options_description& options, run::RunRequest& into);

}  // namespace consilium::launcher
