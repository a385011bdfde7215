#include <format>
#include <iostream>

#include "launcher/commands/commands.h"
#include "study/built_in.h"

namespace consilium::launcher {

int studies_command(const Words& words) {
  po::options_description options("Options");
  const Words names = parse(words, "studies [NAME]", options, 0, 1);
  if (!names.empty()) {
    std::cout << study::built_in_study(names.front()).text;
    return 0;
  }
  for (const study::BuiltInStudy& study : study::built_in_studies())
    std::cout << std::format("{:<21}{}\n", study.name, study.summary());
  return 0;
}

}  // namespace consilium::launcher
