#include <iostream>
#include <set>

#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "run/request.h"
#include "run/weight_files.h"

namespace consilium::launcher {

int weights_command(const Words& words) {
  run::RunRequest request;
  po::options_description options("Options");
  add_study_options(options, request);
  std::set<run::WeightsName> backbones;
  for (const std::string& name : parse(words, "weights STUDY... [--weights-dir DIR]", options, 1, SIZE_MAX))
    backbones.merge(run::published_backbones(study::load_study(name, request.overrides)));
  if (backbones.empty()) std::cerr << "No member starts from published weights.\n";

  const network::Hub hub = run::open_hub(request.weights_folder, print_note);
  int status = 0;
  for (const run::WeightsName& name : backbones) {
    const auto fetch = [&] {
      const fs::path file = network::stock_weights(hub, run::hub_row(name));
      std::cout << name.first << "\t" << file.string() << "\n";
      return 0;
    };
    // One that fails does not keep the others from being fetched.
    status = std::max(status, exit_status_of(fetch));
  }
  return status;
}

}  // namespace consilium::launcher
