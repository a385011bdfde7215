#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace consilium {

/// Bad input or usage. The message names the cause and the remedy, and the program exits with 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs a program's body. Prints what it throws and returns 2 for an InputError, 1 for anything else.
int exit_status_of(const std::function<int()>& body);

/// The error for a name that is not among `known`: it suggests the nearest one and lists the rest.
InputError unknown_name(std::string_view what, std::string_view name, std::span<const std::string> known);

}  // namespace consilium
