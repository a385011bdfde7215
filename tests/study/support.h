#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "launcher/run/run_folder.h"
#include "launcher/study/study.h"

namespace consilium::launcher {

using Names = std::vector<std::string>;

/// The study that a file with this text gives.
inline Study study_from(const std::string& text, const Names& overrides = {}) {
  const TemporaryFolder folder;
  write_file(folder.path() / "mine.toml", text);
  return load_study(folder.path() / "mine.toml", overrides);
}

/// The message of the InputError that `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace consilium::launcher
