#include <iostream>

#include "inference/inputs.h"
#include "inference/prediction.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/model_options.h"

namespace consilium::launcher {

int predict_command(const Words& words) {
  inference::Choice choice;
  std::string output;
  bool calibrated = false;
  data::LabelOptions tables;
  bool skip_bad = false;
  po::options_description options("Options");
  auto add = options.add_options();
  add("output,o", po::value(&output)->value_name("FILE.csv"),
      "where the table goes; default: standard output");
  add_model_options(options, choice);
  add("calibrated", po::bool_switch(&calibrated), "calibrate the probabilities as was fitted on validation");
  add("skip-bad", po::bool_switch(&skip_bad), "leave unreadable images out instead of stopping");
  add_input_options(options, tables);
  add_device_options(options, choice);
  const Words paths = parse(words, "predict RUN IMAGE_OR_DIR... -o FILE.csv", options, 2, SIZE_MAX);
  const bool to_file = !output.empty() && output != "-" && output != "/dev/stdout";

  const inference::Trained trained = inference::open_trained(paths[0], choice, print_note);
  inference::ImageFiles images({paths.begin() + 1, paths.end()}, trained.manifest.max_side, skip_bad,
                               print_note, trained.needs_lungs());
  if (to_file) inference::check_table_file(output, images);
  const auto [table, summary] =
      inference::predict(trained, images, inference::input_values(trained, images, tables), calibrated);
  if (to_file) write_file(output, table);
  std::cout << (to_file ? summary : table);
  return 0;
}

}  // namespace consilium::launcher
