#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/labels/entry.h"

namespace consilium::data {

/// Finds the files that a label row means by a name or a path, whatever its case, slashes and extension, and
/// however its accents are encoded.
class FileFinder {
 public:
  explicit FileFinder(std::span<const Entry> files);

  struct Found {
    std::vector<int> files;
    /// The row's path starts with folders that the file's lacks, as when a set has been moved.
    bool loose = false;
  };

  /// The files whose path ends in `path`. Of several, it takes one that lies in a folder named by one of
  /// `folders`, or whose id or file name is exactly as written.
  Found find(std::string_view path, std::span<const std::string_view> folders) const;

 private:
  std::vector<int> ending_in(std::string_view key, size_t most = 2) const;
  std::vector<int> narrowed(std::vector<int> found, const std::string& path) const;

  std::span<const Entry> files_;
  std::vector<std::pair<uint64_t, int>> endings_;  ///< Sorted hashes of every ending of every path.
};

}  // namespace consilium::data
