#pragma once

#include <random>

#include "base/files.h"

namespace consilium {

/// A temporary folder's name. What is written below it goes with the object.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { fs::remove_all(folder_); }

  fs::path operator/(const fs::path& name) const { return folder_ / name; }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("consilium-test-" + std::to_string(std::random_device()()));
};

}  // namespace consilium
