#include "base/shared_folders.h"

#include <system_error>

#include "base/shared_files.h"

namespace consilium {

std::vector<fs::path> everything_under(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  const auto list = [&](const fs::path& parent) {
    for (const fs::path& path : fs::directory_iterator(parent, unreadable)) {
      if (exists_now(path)) found.push_back(path);
    }
  };
  if (exists_now(folder)) list(folder);
  for (size_t next = 0; next < found.size(); ++next) {
    if (fs::is_directory(fs::symlink_status(found[next], unreadable))) list(fs::path(found[next]));
  }
  return found;
}

void remove_shared_folder(const fs::path& folder) {
  everything_under(folder);
  fs::remove_all(folder);
}

}  // namespace consilium
