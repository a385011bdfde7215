#include "data/store/new_store.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.h"
#include "data/store/store.h"

namespace consilium::data {
namespace {

void check_replaceable(const fs::path& folder) {
  if (!fs::exists(folder)) return;
  if (!fs::is_directory(folder)) throw InputError(folder.string() + " is a file; a store is a folder");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (!is_store_file(name) || !is_store(folder))
      throw InputError(folder.string() + " holds " + name +
                       ", which is no part of a store; choose a new or empty folder");
  }
}

fs::path plain_path(const fs::path& folder) {
  const fs::path path = fs::weakly_canonical(fs::absolute(folder));
  return path.has_filename() ? path : path.parent_path();
}

File lock(const fs::path& folder, const fs::path& workshop) try {
  check_replaceable(folder);
  fs::create_directories(workshop);
  File file(workshop / "lock", O_RDWR | O_CREAT);
  // Any other failure means a file system without locks, where one has to do without.
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError("another process is writing the store " + folder.string());
  return file;
} catch (const std::system_error& error) {
  throw InputError("cannot make the store " + folder.string() + ": " + error.code().message());
}

}  // namespace

bool is_store_file(const std::string& name) {
  return name == "index.h5" || name == "audit.json" || name == "audit-pairs.html" ||
         (name.starts_with("shard-") && name.ends_with(".h5"));
}

NewStore::NewStore(const fs::path& folder)
    : folder_(plain_path(folder)),
      workshop_(folder_.parent_path() / ("." + folder_.filename().string() + ".part")),
      lock_(lock(folder_, workshop_)) {
  fs::remove_all(draft());
  fs::remove_all(workshop_ / "old");
  fs::create_directory(draft());
}

NewStore::~NewStore() {
  std::error_code next_ingest_clears_it;
  fs::remove_all(workshop_, next_ingest_clears_it);
}

void NewStore::commit() {
  check_replaceable(folder_);
  if (fs::exists(folder_)) fs::rename(folder_, workshop_ / "old");
  fs::rename(draft(), folder_);
  File(folder_.parent_path(), O_RDONLY).sync();
}

}  // namespace consilium::data
