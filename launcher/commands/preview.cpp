#include "launcher/run/preview.h"

#include <format>
#include <iostream>

#include "launcher/commands/command.h"
#include "launcher/commands/commands.h"

namespace consilium::launcher {

int preview_command(const Words& words) {
  std::string output, study, member;
  Words overrides;
  int limit = 0;
  po::options_description options("Options");
  options.add_options()                                                                     //
      ("output,o", po::value(&output)->required()->value_name("DIR"), "gets DIR/<id>.png")  //
      ("study", po::value(&study)->value_name("STUDY"),
       "resize and augment the images as this study does")                                                //
      ("member", po::value(&member)->value_name("NAME"), "of the study (default: its first network)")     //
      ("set", po::value(&overrides)->value_name("KEY=VALUE"), "override a key of the study; repeatable")  //
      ("limit", po::value(&limit)->value_name("N"), "only this many images, spread over the store");
  const data::Store store(
      parse(words, "preview STORE -o DIR [--study STUDY] [OPTIONS]", options, 1, 1).front());
  if (study.empty() && !(member.empty() && overrides.empty()))
    throw InputError("--member and --set need --study");
  if (limit < 0) throw InputError("--limit cannot be negative");

  const size_t images = store.samples().size();
  std::vector<int> rows(limit > 0 ? std::min<size_t>(limit, images) : images);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<int>(i * images / rows.size());
  if (study.empty()) {
    preview_stored(store, rows, output);
  } else {
    preview_augmented(store, rows, load_study(study, overrides), member, output);
  }
  std::cout << std::format("Wrote {} images to {}\n", rows.size(), output);
  return 0;
}

}  // namespace consilium::launcher
