#include "launcher/run/run.h"

#include "launcher/commands/commands.h"
#include "launcher/launch/launch.h"

namespace consilium::launcher {

int run_command(const Words& words) {
  RunRequest request;
  po::options_description options("Options");
  add_launch_options(options, request);
  add_run_options(options, request);
  request.studies = parse(words, "run STUDY... --data DIR_OR_STORE -o RUN [OPTIONS]", options, 1, SIZE_MAX);
  prepare_to_launch();
  return run_studies(request);
}

}  // namespace consilium::launcher
