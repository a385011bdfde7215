#include "run/run.h"

#include <algorithm>

#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/commands/workers.h"
#include "launcher/launch/launch.h"
#include "launcher/launch/slurm.h"

namespace consilium::launcher {

int run_command(const Words& words) {
  run::RunRequest request{.log = print_note, .results = print_result};
  po::options_description options("Options");
  add_launch_options(options, request);
  bool requeue = false;
  options.add_options()("requeue", po::bool_switch(&requeue),
                        "in a Slurm batch job: requeue it after a stop");
  add_run_options(options, request);
  request.studies = parse(words, "run STUDY... --data DIR_OR_STORE -o RUN [OPTIONS]", options, 1, SIZE_MAX);
  prepare_to_launch();
  if (!requeue) return run::run_studies(request, own_workers());
  Words once = {"run"};
  std::ranges::remove_copy(words, std::back_inserter(once), "--requeue");
  return run_and_requeue(once, request.output);
}

}  // namespace consilium::launcher
