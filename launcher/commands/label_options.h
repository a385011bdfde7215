#pragma once

#include "data/ingest/ingest.h"
#include "launcher/commands/command.h"

namespace consilium::launcher {

/// Adds the options that say how to read a labelled set: --labels and its kin, and --skip-bad. Parsing stores
/// them in `into`. --max-side is not among them, since a trained model fixes it.
void add_label_options(po::options_description& options, data::IngestOptions& into);

}  // namespace consilium::launcher
