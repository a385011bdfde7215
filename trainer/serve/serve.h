#pragma once

#include <string>
#include <vector>

namespace consilium::trainer {

/// Runs one of the worker's serving subcommands and returns its exit status. `words` starts with the
/// subcommand's name. Needs no MPI, and opens the device itself.
int serve(const std::vector<std::string>& words);

}  // namespace consilium::trainer
