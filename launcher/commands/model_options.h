#pragma once

#include "data/labels/options.h"
#include "inference/trained.h"
#include "launcher/commands/command.h"

namespace consilium::launcher {

/// --model and --fold.
void add_model_options(po::options_description& options, inference::Choice& into);
/// --device and --precision.
void add_device_options(po::options_description& options, inference::Choice& into);

/// The tables that give new images' clinical inputs.
void add_input_options(po::options_description& options, data::LabelOptions& into);

}  // namespace consilium::launcher
