#include "base/shared_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <memory>
#include <system_error>
#include <thread>

#include "base/awake_clock.h"

namespace consilium {
namespace {

/// NFS trusts what it knows of a folder for up to 60 s (acdirmax in nfs(5)).
constexpr double longest_memory_seconds = 75;

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};
using OpenFolder = std::unique_ptr<DIR, CloseFolder>;

/// Unlike stat, open asks the server whether a file that this host knows is still there.
bool is_found(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return errno == EACCES;
  close(descriptor);
  return true;
}

bool is_listed(const fs::path& path) {
  const OpenFolder folder(opendir(path.parent_path().c_str()));
  const std::string name = path.filename();
  for (const dirent* entry = nullptr; folder && (entry = readdir(folder.get())) != nullptr;) {
    if (name == entry->d_name) return true;
  }
  return false;
}

/// FUSE looks a name up afresh only when it is to be created. A link to a folder never is.
void look_up_afresh(const fs::path& path) {
  std::error_code always;
  fs::create_hard_link(path.parent_path(), path, always);
}

}  // namespace

bool exists_now(const fs::path& path) {
  if (path.empty()) return false;
  const fs::path whole = fs::absolute(path), folder = whole.parent_path();
  // Opening a folder makes NFS ask whether it has changed, and forget its names if so.
  if (!OpenFolder(opendir(folder.c_str())) && errno != EACCES && (folder == whole || !exists_now(folder)))
    return false;
  for (AwakeClock clock; !is_found(whole); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (errno != ENOENT && errno != ESTALE) return errno != ENOTDIR && errno != ENAMETOOLONG;
    if (!is_listed(whole)) return false;
    look_up_afresh(whole);
    if (is_found(whole)) break;
    if (std::error_code ignored; fs::is_symlink(whole, ignored)) return false;
    if (clock.now() > longest_memory_seconds)
      throw std::runtime_error(path.string() +
                               " is listed in its folder, yet the file system cannot find it");
  }
  return true;
}

void flush(const File& file) {
  // Every close does it, also that of a second descriptor.
  if (close(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0)) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + file.path().string());
}

bool keeps_removed_files(const fs::path& folder) {
  constexpr long nfs = 0x6969, fuse = 0x65735546;
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 && system.f_type != nfs && system.f_type != fuse;
}

}  // namespace consilium
