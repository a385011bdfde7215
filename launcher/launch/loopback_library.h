#pragma once

#include <string>

namespace consilium::launcher {

/// preload/bind.cpp, as a file in memory that this process's children inherit. It keeps mpirun on loopback
/// also where the system forbids network namespaces, and needs no folder that allows programs.
class LoopbackLibrary {
 public:
  LoopbackLibrary();
  LoopbackLibrary(const LoopbackLibrary&) = delete;
  LoopbackLibrary& operator=(const LoopbackLibrary&) = delete;
  ~LoopbackLibrary();

  /// For a child's LD_PRELOAD.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

}  // namespace consilium::launcher
