#pragma once

#include "base/files.h"

namespace consilium::launcher {

/// A private folder for MPI's session and shared-memory files, removed with the object. It also removes what
/// a killed launcher of the same run left, so the caller holds the RunLock.
class MpiFolder {
 public:
  explicit MpiFolder(const fs::path& run);
  MpiFolder(const MpiFolder&) = delete;
  MpiFolder& operator=(const MpiFolder&) = delete;
  ~MpiFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace consilium::launcher
