#include "trainer/training/chunk_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/shared_files.h"

namespace consilium::trainer {
namespace {

ChunkBytes mapped(const fs::path& path) {
  const auto file = std::make_shared<MappedFile>(path);
  return {file->bytes(), file};
}

ChunkBytes copied(const fs::path& path) {
  const auto copy = std::make_shared<std::string>(read_file(path));
  return {*copy, copy};
}

/// Nothing if another worker has the claim, or has just removed its file. The lock ends with its process.
/// On a file system without locks two workers may do the same work.
std::optional<File> take_claim(const fs::path& path) {
  try {
    File claim(path, O_RDWR | O_CREAT);
    if (flock(claim.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
    return claim;
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOENT && error.code().value() != ESTALE) throw;
    return std::nullopt;
  }
}

}  // namespace

ChunkFolder::ChunkFolder(fs::path folder, int64_t budget, int workers)
    : folder_(std::move(folder)), budget_(budget), workers_(workers) {}

std::optional<ChunkBytes> ChunkFolder::find(const std::string& name) const {
  const fs::path path = folder_ / name;
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) return std::nullopt;
  try {
    return keeps_removed_files(folder_) ? mapped(path) : copied(path);
  } catch (const std::runtime_error&) {
    // Another worker has just made room or replaced it. If it is unreadable instead, it is made again.
    unlink(path.c_str());
    return std::nullopt;
  }
}

bool ChunkFolder::make(const std::string& name,
                       const std::function<std::vector<std::string_view>()>& compute) {
  if (fs::exists(folder_ / name)) return false;
  fs::create_directories(folder_);
  const auto claim = take_claim(folder_ / (name + ".claim"));
  if (!claim) return false;
  const bool missing = !exists_now(folder_ / name);
  if (missing) {
    NewFile file(folder_ / name);
    for (const std::string_view piece : compute()) {
      make_room(piece.size());
      file.append(piece);
    }
    file.commit_unsynced();
  }
  unlink(claim->path().c_str());
  return missing;
}

void ChunkFolder::make_room(int64_t bytes) {
  // Each worker may write its part of the free room before it looks at the folder again.
  credit_ -= bytes;
  if (credit_ >= 0) return;
  std::vector<std::tuple<int64_t, int64_t, fs::path>> files;
  int64_t used = bytes;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    struct stat status{};
    if (stat(entry.path().c_str(), &status) != 0) continue;
    used += status.st_size;
    if (!entry.path().has_extension())
      files.emplace_back(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec, status.st_size,
                         entry.path());
  }
  std::ranges::sort(files);
  for (const auto& [last_use, size, path] : files) {
    if (used <= budget_ * 0.9) break;
    unlink(path.c_str());
    used -= size;
  }
  credit_ = std::min<int64_t>(budget_ - used, budget_ / 10) / workers_;
}

}  // namespace consilium::trainer
