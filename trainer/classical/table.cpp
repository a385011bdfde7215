#include "trainer/classical/table.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <system_error>

namespace consilium::trainer {
namespace {

std::shared_ptr<uint8_t> map(size_t bytes, int flags, int descriptor) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map the features");
  return {static_cast<uint8_t*>(start), [bytes](uint8_t* table) { munmap(table, bytes); }};
}

}  // namespace

std::shared_ptr<uint8_t> allocate_table(size_t bytes, const fs::path& scratch, size_t most_in_memory) {
  if (bytes <= most_in_memory) return map(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
  const NewFile file(scratch / "table");
  // Without this, a full disk would end the process with SIGBUS at some later store.
  if (const int error = posix_fallocate(file.file().descriptor(), 0, bytes); error != 0)
    throw std::system_error(error, std::generic_category(), "cannot write " + file.file().path().string());
  return map(bytes, MAP_SHARED, file.file().descriptor());
}

}  // namespace consilium::trainer
