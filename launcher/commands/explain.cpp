#include <iostream>

#include "inference/explanation.h"
#include "inference/inputs.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/model_options.h"

namespace consilium::launcher {

int explain_command(const Words& words) {
  inference::Choice choice;
  inference::ExplainOptions explanation;
  data::LabelOptions tables;
  bool skip_bad = false;
  po::options_description options("Options");
  auto add = options.add_options();
  add("output,o", po::value(&explanation.output)->required()->value_name("DIR"), "where the overlays go");
  add_model_options(options, choice);
  add("layer", po::value(&explanation.layer)->value_name("NAME"),
      "such as layer3; default: the last feature maps");
  add("class", po::value(&explanation.class_name)->value_name("NAME"),
      "the class to explain; default: the predicted one");
  add("finding", po::value(&explanation.class_name)->value_name("NAME"), "the same for a model of findings");
  add("maps", po::bool_switch(&explanation.maps), "also write the heat alone, as <id>.heat.png");
  add("skip-bad", po::bool_switch(&skip_bad), "leave unreadable images out instead of stopping");
  add_input_options(options, tables);
  add_device_options(options, choice);
  const Words paths = parse(words, "explain RUN IMAGE_OR_DIR... -o DIR", options, 2, SIZE_MAX);

  const inference::Trained trained = inference::open_trained(paths[0], choice, print_note);
  inference::ImageFiles images({paths.begin() + 1, paths.end()}, trained.manifest.max_side, skip_bad,
                               print_note, trained.needs_lungs());
  std::cout << inference::explain(trained, images, inference::input_values(trained, images, tables),
                                  explanation);
  return 0;
}

}  // namespace consilium::launcher
