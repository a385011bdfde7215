#include "trainer/training/chunk_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace consilium::trainer {

ChunkFolder::ChunkFolder(fs::path folder, int64_t budget, int workers)
    : folder_(std::move(folder)), budget_(budget), workers_(workers) {}

bool ChunkFolder::contains(const std::string& name) const { return fs::exists(folder_ / name); }

std::shared_ptr<MappedFile> ChunkFolder::find(const std::string& name) const {
  const fs::path path = folder_ / name;
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) return nullptr;
  try {
    return std::make_shared<MappedFile>(path);
  } catch (const InputError&) {
    return nullptr;  // Another worker has just made room.
  }
}

bool ChunkFolder::make(const std::string& name,
                       const std::function<std::vector<std::string_view>()>& compute) {
  if (contains(name)) return false;
  fs::create_directories(folder_);
  // The lock ends with its process. On a file system without locks two workers may do the same work.
  const File claim(folder_ / (name + ".claim"), O_RDWR | O_CREAT);
  if (flock(claim.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  const bool missing = !contains(name);
  if (missing) {
    NewFile file(folder_ / name);
    for (const std::string_view piece : compute()) {
      make_room(piece.size());
      file.append(piece);
    }
    file.commit_unsynced();
  }
  unlink(claim.path().c_str());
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
