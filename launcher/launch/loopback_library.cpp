#include "launcher/launch/loopback_library.h"

#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

asm(".pushsection .rodata\n"
    "loopback_library_begin: .incbin \"" CONSILIUM_LOOPBACK_LIBRARY
    "\"\n"
    "loopback_library_end:\n"
    ".popsection");
extern "C" const char loopback_library_begin[], loopback_library_end[];

namespace consilium::launcher {

LoopbackLibrary::LoopbackLibrary() : descriptor_(memfd_create("consilium-loopback", 0)) {
  const ssize_t size = loopback_library_end - loopback_library_begin;
  if (descriptor_ >= 0 && write(descriptor_, loopback_library_begin, size) == size) return;
  const int error = errno;
  close(descriptor_);
  throw std::system_error(error, std::generic_category(), "cannot keep mpirun on this machine");
}

LoopbackLibrary::~LoopbackLibrary() { close(descriptor_); }

}  // namespace consilium::launcher
