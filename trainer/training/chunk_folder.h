#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::trainer {

/// A file's content, which stays readable after the file is gone.
struct ChunkBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

/// Files of frozen features that workers compute for each other. Those used longest ago make room for new
/// ones, so any may be gone when it is wanted. Nothing is synced: each start of the workers begins it anew.
class ChunkFolder {
 public:
  ChunkFolder(fs::path folder, int64_t budget, int workers);

  /// May overlook a file that another host has just written, until make() has found it.
  std::optional<ChunkBytes> find(const std::string& name) const;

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
