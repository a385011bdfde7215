#pragma once

#include "inference/trained.h"
#include "launcher/commands/command.h"

namespace consilium::launcher {

/// --model and --fold.
void add_model_options(po::options_description& options, inference::Choice& into);
/// --device and --precision.
void add_device_options(po::options_description& options, inference::Choice& into);

}  // namespace consilium::launcher
