#include "launcher/commands/command.h"

#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>
#include <iostream>

#include "base/error.h"

namespace consilium::launcher {

Words parse(const Words& words, const std::string& usage, po::options_description& options, size_t least,
            size_t most) {
  options.add_options()("help,h", "show this help");
  const auto misuse = [&](const std::string& cause) {
    return InputError(cause + "\nusage: consilium " + usage);
  };
  try {
    constexpr int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    const auto parsed = po::command_line_parser(words).options(options).style(style).run();
    po::variables_map values;
    po::store(parsed, values);
    if (values.contains("help")) {
      std::cout << "usage: consilium " << usage << "\n\n" << options;
      throw HelpShown{};
    }
    po::notify(values);
    Words rest = po::collect_unrecognized(parsed.options, po::include_positional);
    if (rest.size() < least) throw misuse("an argument is missing");
    if (rest.size() > most) throw misuse("unexpected argument '" + rest[most] + "'");
    return rest;
  } catch (const po::error& error) {
    throw misuse(error.what());
  }
}

}  // namespace consilium::launcher
