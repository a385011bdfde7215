#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <string>
#include <vector>

namespace consilium::launcher {

namespace po = boost::program_options;

/// The words after a command's name.
using Words = std::vector<std::string>;

/// Thrown by parse() once it has printed a command's help.
struct HelpShown {};

/// Stores `words` into the variables that `options` names, and returns the words that are no options.
/// Fewer than `least` or more than `most` of those, like any other misuse, is an InputError.
Words parse(const Words& words, const std::string& usage, po::options_description& options, size_t least,
            size_t most);

}  // namespace consilium::launcher
