#include <iostream>

#include "inference/evaluation.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/label_options.h"
#include "launcher/commands/model_options.h"

namespace consilium::launcher {

int evaluate_command(const Words& words) {
  inference::Choice choice;
  inference::EvaluateOptions evaluation;
  po::options_description options("Options");
  auto add = options.add_options();
  add("data", po::value(&evaluation.data)->required()->value_name("DIR_OR_STORE"), "the labelled set");
  add("output,o", po::value(&evaluation.output)->required()->value_name("DIR"), "where the results go");
  add_model_options(options, choice);
  add("by", po::value(&evaluation.by)->value_name("COLUMN"),
      "results by a kept column, such as sex or age:40,60; repeatable");
  add("unit", po::value(&evaluation.unit)->value_name("UNIT"),
      "score each image, patient or value of a kept column (default: as the run did)");
  add("no-report", po::bool_switch(&evaluation.no_report), "write no report.html");
  add_device_options(options, choice);
  add_label_options(options, evaluation.ingest);
  const Words paths = parse(words, "evaluate RUN --data DIR_OR_STORE -o DIR", options, 1, 1);

  std::cout << inference::evaluate(inference::open_trained(paths[0], choice, print_note), evaluation);
  return 0;
}

}  // namespace consilium::launcher
