#include "launcher/commands/command.h"

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>
#include <format>
#include <iostream>

#include "base/error.h"

namespace consilium::launcher {

void print_note(std::string_view lines) { std::cerr << lines; }
void print_result(std::string_view lines) { std::cout << lines << std::flush; }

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
    // An unset shell variable would otherwise stand for the current folder.
    for (const po::option& option : parsed.options)
      if (option.string_key == "output" && option.value.at(0).empty()) throw misuse("-o needs a name");
    Words rest = po::collect_unrecognized(parsed.options, po::include_positional);
    if (rest.size() < least) throw misuse("an argument is missing");
    if (rest.size() > most) throw misuse("unexpected argument '" + rest[most] + "'");
    return rest;
  } catch (const po::error& error) {
    throw misuse(error.what());
  }
}

po::typed_value<std::string>* one_of(std::string& into, const std::string& what, const Words& known) {
  return po::value(&into)->value_name("NAME")->notifier([=](const std::string& name) {
    if (std::ranges::find(known, name) == known.end()) throw unknown_name(what, name, known);
  });
}

po::typed_value<int>* count(int& into, const std::string& option, int least) {
  return po::value(&into)->value_name("N")->notifier([=](int value) {
    constexpr int most = 65'536;
    if (value < least || value > most)
      throw InputError(std::format("{} must be from {} to {}", option, least, most));
  });
}

}  // namespace consilium::launcher
