#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace consilium {

/// Matches a function that throws an InputError with `words` in its message.
inline auto is_refused(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

}  // namespace consilium
