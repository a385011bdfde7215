#include "launcher/launch/mpi_folder.h"

#include <unistd.h>

#include <format>
#include <system_error>

#include "base/digest.h"

namespace consilium::launcher {

MpiFolder::MpiFolder(const fs::path& run) {
  const fs::path parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path();
  const std::string prefix =
      std::format("consilium-{}-{:x}-", getuid(), digest64(fs::canonical(run).string()));
  for (const auto& entry : fs::directory_iterator(parent)) {
    std::error_code not_ours;
    if (entry.path().filename().string().starts_with(prefix)) fs::remove_all(entry, not_ours);
  }
  std::string name = parent / (prefix + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make a folder in " + parent.string());
  path_ = name;
}

MpiFolder::~MpiFolder() {
  std::error_code left_to_the_next_start;
  fs::remove_all(path_, left_to_the_next_start);
}

}  // namespace consilium::launcher
