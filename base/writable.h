#pragma once

#include "base/files.h"

/// Checks of a command's -o, before its work. They leave nothing behind.
namespace consilium {

/// A folder that can neither be written to nor made is an InputError. A full disk is a std::system_error.
void check_writable_folder(const fs::path& folder);
/// The same for a file that is to be written or replaced.
void check_writable_file(const fs::path& file);

}  // namespace consilium
