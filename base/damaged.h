#pragma once

#include "base/error.h"

namespace consilium {

/// A stored file is not what was written. Whoever can make the file again catches this. A file of a newer
/// format, or one that may not be read, is a plain InputError.
struct Damaged : InputError {
  using InputError::InputError;
};

/// Ends the message of a Damaged where nothing more is known of the file's origin.
inline constexpr const char* damage_remedy = "; restore it from a copy, or repeat the command that wrote it";

}  // namespace consilium
