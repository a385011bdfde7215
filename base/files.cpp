#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/shared_files.h"
#include "base/shared_folders.h"

namespace consilium {
namespace {

/// Browsers and other programs end their unfinished files in plain ".part".
constexpr const char* unfinished = ".consilium-part";

[[noreturn]] void fail(const char* action, const fs::path& path) {
  throw std::system_error(errno, std::generic_category(),
                          std::string("cannot ") + action + " " + path.string());
}

File open_input(const fs::path& path) {
  try {
    if (access(path.c_str(), F_OK) != 0) exists_now(path);  // Makes NFS look again.
    if (fs::is_directory(path)) throw InputError(path.string() + " is a folder, not a file");
    if (fs::is_fifo(path)) throw InputError(path.string() + " is a pipe; save its content as a file first");
    return {path, O_RDONLY};
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

File create_beside(const fs::path& path) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const std::string ending = "." + std::to_string(std::random_device()()) + unfinished;
  const bool fits = path.filename().string().size() + ending.size() <= NAME_MAX;
  return {(fits ? path : path.parent_path() / "long").string() + ending, O_RDWR | O_CREAT | O_EXCL};
}

}  // namespace

File::File(const fs::path& path, int flags)
    : path_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("open", path);
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("examine", path_);
  return status.st_size;
}

void File::read_at(uint64_t offset, void* into, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(into) + done, count - done, offset + done);
    if (got == 0) errno = ENODATA;
    if (got <= 0 && errno != EINTR) fail("read", path_);
    if (got > 0) done += got;
  }
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put = pwrite(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (put < 0 && errno != EINTR) fail("write", path_);
    if (put > 0) done += put;
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail("write", path_);
}

NewFile::NewFile(const fs::path& path) : path_(path), file_(create_beside(path)) {}

NewFile::~NewFile() { unlink(file_.path().c_str()); }

void NewFile::append(std::string_view bytes) {
  file_.write_at(size_, bytes);
  size_ += bytes.size();
}

void NewFile::commit() {
  file_.sync();
  commit_unsynced();
  File(fs::absolute(path_).parent_path(), O_RDONLY).sync();
}

void NewFile::commit_unsynced() {
  // On NFS another host could else find the name before the content, and a full disk shows only now.
  flush(file_);
  const fs::path temporary = File(std::move(file_)).path();
  std::error_code error, ignored;
  fs::rename(temporary, path_, error);
  if (!error) return;
  fs::remove(temporary, ignored);
  throw fs::filesystem_error("cannot rename", temporary, path_, error);
}

void remove_unfinished_files(const fs::path& folder) {
  for (const fs::path& path : everything_under(folder)) {
    if (path.extension() == unfinished && fs::is_regular_file(path)) fs::remove(path);
  }
}

MappedFile::MappedFile(const fs::path& path) {
  const File file = open_input(path);
  const size_t size = file.size();
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) fail("map", path);
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

std::string read_file(const fs::path& path) {
  const File file = open_input(path);
  std::string bytes(file.size(), '\0');
  file.read_at(0, bytes.data(), bytes.size());
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  NewFile file(path);
  file.append(bytes);
  file.commit();
}

void write_unsynced(const fs::path& path, std::string_view bytes) {
  NewFile file(path);
  file.append(bytes);
  file.commit_unsynced();
}

}  // namespace consilium
