#pragma once

#include "base/files.h"

namespace consilium {

/// A new, private folder that goes away with the object.
class TemporaryFolder {
 public:
  /// Among the system's temporary files.
  TemporaryFolder();
  /// Its path starts with `stem`, which no other living process may use: this removes what a killed one left.
  explicit TemporaryFolder(const fs::path& stem);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace consilium
