#include "launcher/commands/model_options.h"

namespace consilium::launcher {

void add_model_options(po::options_description& options, inference::Choice& into) {
  auto add = options.add_options();
  add("model", po::value(&into.model)->value_name("NAME"), "a member or an ensemble; default: final");
  add("fold", po::value<int>()->value_name("K")->notifier([&into](int fold) { into.fold = fold; }),
      "one fold's model, from 0; default: the mean of all folds");
}

void add_device_options(po::options_description& options, inference::Choice& into) {
  auto add = options.add_options();
  add("device", one_of(into.device, "device", {"auto", "cpu", "cuda"}), "auto, cpu or cuda");
  add("precision", one_of(into.precision, "precision", {"auto", "bf16", "fp32"}),
      "bf16 or fp32; default: the run's, if the hardware has it");
}

void add_input_options(po::options_description& options, data::LabelOptions& into) {
  auto add = options.add_options();
  add("labels", po::value(&into.files)->value_name("FILE"),
      "a table of the model's clinical inputs, such as age; repeatable");
  add("image-column", po::value(&into.image_column)->value_name("NAME"),
      "its column with each image's path or name");
}

}  // namespace consilium::launcher
