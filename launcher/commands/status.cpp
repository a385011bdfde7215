#include <iostream>

#include "base/error.h"
#include "base/shared_files.h"
#include "launcher/commands/commands.h"
#include "launcher/launch/run_status.h"
#include "run/run_folder.h"

namespace consilium::launcher {

int status_command(const Words& words) {
  po::options_description options("Options");
  const fs::path run = parse(words, "status RUN", options, 1, 1)[0];
  if (!exists_now(run / run::run_marker) && !exists_now(run / "events.jsonl"))
    throw InputError(run.string() + " is no run folder; give the folder that followed -o");
  std::cout << status_text(run);
  return 0;
}

}  // namespace consilium::launcher
