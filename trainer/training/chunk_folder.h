#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::trainer {

/// Files of frozen features that workers compute for each other. Those used longest ago make room for new
/// ones, so any may be gone when it is wanted. Nothing is synced: each start of the workers begins it anew.
class ChunkFolder {
 public:
  ChunkFolder(fs::path folder, int64_t budget, int workers);

  bool contains(const std::string& name) const;
  /// Null if it is not there.
  std::shared_ptr<MappedFile> find(const std::string& name) const;

  /// Writes the pieces that `compute` gives, unless the file exists or another worker is at it.
  /// Returns whether it called `compute`.
  bool make(const std::string& name, const std::function<std::vector<std::string_view>()>& compute);

 private:
  void make_room(int64_t bytes);

  fs::path folder_;
  int64_t budget_, credit_ = 0;
  int workers_;
};

}  // namespace consilium::trainer
