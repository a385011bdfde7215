#include "base/temporary_folder.h"

#include <cstdlib>
#include <system_error>

namespace consilium {
namespace {

fs::path make_folder(const fs::path& stem) {
  std::string name = stem.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(),
                            "cannot make a folder in " + stem.parent_path().string());
  return name;
}

}  // namespace

TemporaryFolder::TemporaryFolder() : path_(make_folder(fs::temp_directory_path() / "consilium-")) {}

TemporaryFolder::TemporaryFolder(const fs::path& stem) : path_(make_folder(stem)) {
  for (const auto& entry : fs::directory_iterator(stem.parent_path())) {
    const std::string name = entry.path().filename();
    std::error_code not_ours;
    if (name.starts_with(stem.filename().string()) && name != path_.filename())
      fs::remove_all(entry, not_ours);
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace consilium
