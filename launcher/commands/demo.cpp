#include <iostream>

#include "data/phantom.h"
#include "launcher/commands/commands.h"
#include "launcher/launch/launch.h"
#include "launcher/run/run.h"
#include "launcher/run/run_folder.h"

namespace consilium::launcher {

int demo_command(const Words& words) {
  constexpr int images_per_class = 100;
  RunRequest request{.studies = {"demo"}};
  po::options_description options("Options");
  options.add_options()("output,o", po::value(&request.output)->default_value("demo-run")->value_name("RUN"),
                        "the run folder; the images go to RUN/phantoms");
  add_launch_options(options, request);
  add_training_options(options, request);
  parse(words, "demo [-o RUN] [OPTIONS]", options, 0, 0);
  prepare_to_launch();

  std::optional<TemporaryFolder> temporary;
  {
    std::optional<RunFolder> folder;
    if (!request.dry_run) folder.emplace(request.output);
    request.data = (request.dry_run ? temporary.emplace().path() : fs::path(request.output)) / "phantoms";
    std::cerr << "Drawing phantom chests in " << request.data << "\n";
    data::write_phantoms(request.data, images_per_class);
  }
  return run_studies(request);
}

}  // namespace consilium::launcher
