#include <iostream>

#include "base/temporary_folder.h"
#include "data/images/phantom.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/commands/workers.h"
#include "launcher/launch/launch.h"
#include "run/run.h"
#include "run/run_folder.h"

namespace consilium::launcher {
namespace {

fs::path draw_phantoms(const fs::path& parent) {
  constexpr int images_per_class = 100;
  fs::path folder = parent / "phantoms";
  std::cerr << "Drawing phantom chests in " << folder.string() << "\n";
  data::write_phantoms(folder, images_per_class);
  return folder;
}

}  // namespace

int demo_command(const Words& words) {
  run::RunRequest request{.studies = {"demo"}, .log = print_note, .results = print_result};
  po::options_description options("Options");
  options.add_options()("output,o", po::value(&request.output)->default_value("demo-run")->value_name("RUN"),
                        "the run folder; the images go to RUN/phantoms");
  add_launch_options(options, request);
  add_training_options(options, request);
  parse(words, "demo [-o RUN] [OPTIONS]", options, 0, 0);
  prepare_to_launch();

  std::optional<TemporaryFolder> temporary;
  if (request.dry_run) {
    request.data = draw_phantoms(temporary.emplace().path());
  } else {
    const run::RunFolder folder(request.output);
    request.data = draw_phantoms(request.output);
  }
  return run::run_studies(request, own_workers());
}

}  // namespace consilium::launcher
