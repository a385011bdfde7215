#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <string>
#include <vector>

namespace consilium::launcher {

namespace po = boost::program_options;

/// The words after a command's name.
using Words = std::vector<std::string>;

/// The Logs of the commands: to standard error, and to standard output.
void print_note(std::string_view lines);
void print_result(std::string_view lines);

/// Thrown by parse() once it has printed a command's help.
struct HelpShown {};

/// Stores `words` into the variables that `options` names, and returns the words that are no options.
/// Fewer than `least` or more than `most` of those, an empty -o, or any other misuse is an InputError.
Words parse(const Words& words, const std::string& usage, po::options_description& options, size_t least,
            size_t most);

/// The value of an option that takes one of `known`. `what` names it in the error.
po::typed_value<std::string>* one_of(std::string& into, const std::string& what, const Words& known);

/// The value of an option that counts nodes, cards or workers.
po::typed_value<int>* count(int& into, const std::string& option, int least);

}  // namespace consilium::launcher
