#include "base/writable.h"

#include <system_error>

#include "base/error.h"

namespace consilium {
namespace {

/// Only a trial tells: permissions say nothing of root, of read-only mounts or of a file server's own rules.
void try_writing(const fs::path& folder, const std::string& refusal) try {
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  const NewFile trial(existing / ".trial");
} catch (const std::system_error& error) {
  if (error.code() == std::errc::no_space_on_device) throw;
  throw InputError(refusal + ": " + error.code().message() + "; name another with -o");
}

}  // namespace

void check_writable_folder(const fs::path& folder) {
  std::error_code absent;
  try_writing(folder, (fs::is_directory(folder, absent) ? "cannot write to " : "cannot make the folder ") +
                          folder.string());
}

void check_writable_file(const fs::path& file) {
  if (std::error_code absent; fs::is_directory(file, absent))
    throw InputError("cannot write " + file.string() + ": it is a folder; name another file with -o");
  try_writing(fs::absolute(file).parent_path(), "cannot write " + file.string());
}

}  // namespace consilium
