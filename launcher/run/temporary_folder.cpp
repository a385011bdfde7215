#include "launcher/run/temporary_folder.h"

#include <cstdlib>
#include <system_error>

namespace consilium::launcher {

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "consilium-XXXXXX";
  if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace consilium::launcher
