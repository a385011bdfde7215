#include <format>
#include <iostream>

#include "base/error.h"
#include "inference/bundle.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/model_options.h"

namespace consilium::launcher {

int export_command(const Words& words) {
  inference::Choice choice;
  inference::BundleOptions bundle;
  const int most_mib = bundle.external_mib;
  po::options_description options("Options");
  auto add = options.add_options();
  add("output,o", po::value(&bundle.output)->required()->value_name("DIR"), "where the bundle goes");
  add_model_options(options, choice);
  add("onnx", po::bool_switch(&bundle.onnx), "also write the whole model as model.onnx");
  add("external-above", po::value(&bundle.external_mib)->value_name("MIB"),
      "ONNX weights above this size go to model.onnx.data; default and most: 2000");
  const Words paths = parse(words, "export RUN -o DIR [--onnx]", options, 1, 1);
  if (bundle.external_mib > most_mib)
    throw InputError(std::format("--external-above is at most {}: one ONNX file holds no more", most_mib));

  const inference::Trained trained = inference::open_trained(paths[0], choice, print_note);
  inference::write_bundle(trained, bundle);
  std::cout << std::format("{}: a bundle of {} (trained models: {}){}\n", bundle.output, trained.choice.model,
                           trained.parts.size(), bundle.onnx ? ", with model.onnx" : "");
  return 0;
}

}  // namespace consilium::launcher
