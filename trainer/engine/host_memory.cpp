#include "trainer/engine/host_memory.h"

#include <c10/core/CPUAllocator.h>
#include <malloc.h>
#include <sys/mman.h>

#include <climits>
#include <cstdlib>

namespace consilium::trainer {
namespace {

void release(void* data) {
  if (char* const start = static_cast<char*>(data)) std::free(start - start[-1]);
}

/// Aligns by itself. glibc's aligned allocation asks for more than a freed block of the same size holds, so
/// with it the heap grows for many steps.
class HeapAllocator : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    constexpr size_t line = 64, page = 4096, huge_page = 2 << 20;
    char* const block = static_cast<char*>(std::malloc(bytes + line));
    TORCH_CHECK(block, "out of memory: ", bytes,
                " bytes more are needed; use fewer workers, or a smaller batch or size");
    const auto address = reinterpret_cast<uintptr_t>(block);
    // Only advice, so a refusal changes nothing.
    if (bytes >= huge_page) madvise(block - address % page, bytes, MADV_HUGEPAGE);
    // The byte before the data says how far back the block starts.
    const char offset = line - address % line;
    block[offset - 1] = offset;
    return {block + offset, block + offset, release, c10::DeviceType::CPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

}  // namespace

void reuse_host_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_TOP_PAD, 64 << 20);
  static HeapAllocator allocator;
  c10::SetCPUAllocator(&allocator, /*priority=*/1);
}

}  // namespace consilium::trainer
