#pragma once

#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "base/files.h"

namespace consilium::trainer {

/// A fixture with an empty folder.
class InFolder : public testing::Test {
 protected:
  InFolder() { fs::create_directories(folder); }
  ~InFolder() override { fs::remove_all(folder); }

  const fs::path folder = fs::path(testing::TempDir()) / ("zoo-" + std::to_string(std::random_device()()));
};

/// Matches a function that throws an InputError with `words` in its message.
inline auto is_refused(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

}  // namespace consilium::trainer
