#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace consilium {

namespace fs = std::filesystem;

/// An open file. Every failure throws a std::system_error that names the path.
class File {
 public:
  /// `flags` are those of open(2).
  File(const fs::path& path, int flags);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const fs::path& path() const { return path_; }
  uint64_t size() const;
  /// Both are safe from several threads.
  void read_at(uint64_t offset, void* into, size_t count) const;
  void write_at(uint64_t offset, std::string_view bytes) const;
  void sync() const;

 private:
  fs::path path_;
  int descriptor_;
};

/// A file that appears under its name only when commit() is reached. Makes the folders above it.
class NewFile {
 public:
  explicit NewFile(const fs::path& path);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  /// The file under its temporary name.
  const File& file() const { return file_; }
  void append(std::string_view bytes);
  /// Syncs, then renames.
  void commit();
  /// Renames without a sync, for a file that no later process relies on.
  void commit_unsynced();

 private:
  fs::path path_;
  File file_;
  uint64_t size_ = 0;
};

/// Removes the temporary files that killed writers of a NewFile left below `folder`, and nothing else.
void remove_unfinished_files(const fs::path& folder);

/// A whole file mapped read-only. One that cannot be opened is an InputError.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// A file that cannot be opened is an InputError.
std::string read_file(const fs::path& path);
/// Replaces the file whole or not at all.
void write_file(const fs::path& path, std::string_view bytes);

/// The same without waiting for the disk, for a file that can be made again.
void write_unsynced(const fs::path& path, std::string_view bytes);

}  // namespace consilium
