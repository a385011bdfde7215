#include "study/plan/processor.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/files.h"

namespace consilium::study {

bool processor_has_bf16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool processor_gains_from_int8() {
#ifdef __x86_64__
  return processor_has_bf16() && __builtin_cpu_supports("avx512vnni") && !__builtin_cpu_supports("amx-bf16");
#else
  return false;
#endif
}

int64_t machine_memory() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_v1 = line.find(":memory:/") != std::string::npos;
    if (!is_v1 && !line.starts_with("0::/")) continue;
    const fs::path root = is_v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    for (fs::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      std::ifstream file(root / group / (is_v1 ? "memory.limit_in_bytes" : "memory.max"));
      if (int64_t limit = 0; file >> limit) bytes = std::min(bytes, limit);
      if (group.empty()) break;
    }
  }
  return bytes;
}

}  // namespace consilium::study
