#include "run/preview.h"

#include <format>
#include <iostream>

#include "launcher/commands/commands.h"

namespace consilium::launcher {

int preview_command(const Words& words) {
  std::string output, study, member;
  Words overrides;
  int limit = 0;
  po::options_description options("Options");
  auto add = options.add_options();
  add("output,o", po::value(&output)->required()->value_name("DIR"), "gets DIR/<id>.png");
  add("study", po::value(&study)->value_name("STUDY"), "resize and augment the images as this study does");
  add("member", po::value(&member)->value_name("NAME"), "of the study; default: its first network");
  add("set", po::value(&overrides)->value_name("KEY=VALUE"), "override a key of the study; repeatable");
  add("limit", po::value(&limit)->value_name("N"), "only this many images, spread over the store");
  const Words paths = parse(words, "preview STORE -o DIR [--study STUDY] [OPTIONS]", options, 1, 1);
  if (study.empty() && !(member.empty() && overrides.empty()))
    throw InputError("--member and --set need --study");
  if (limit < 0) throw InputError("--limit cannot be negative");

  const data::Store store(paths[0]);
  const std::vector<int> rows = run::spread_rows(store, limit);
  if (study.empty()) {
    run::preview_stored(store, rows, output);
  } else {
    run::preview_augmented(store, rows, study::load_study(study, overrides), member, output);
  }
  std::cout << std::format("Wrote {} images to {}\n", rows.size(), output);
  return 0;
}

}  // namespace consilium::launcher
