// Stands in for the driver's library: a whole card, one that a control group hides, and one in two slices.
// FAKE_NVML_STATUS is what starting it returns.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

struct Gpu {
  const char *uuid, *name;
};
const std::array<Gpu, 4> gpus{{{"GPU-aa11", "Tesla T4"},
                               {"GPU-bb22", "A100"},
                               {"MIG-cc33", "A100 MIG 3g.20gb"},
                               {"MIG-dd44", "A100 MIG 3g.20gb"}}};

template <class Value>
int give(Value* into, Value value) {
  *into = value;
  return 0;
}

int give(char* into, unsigned size, const char* text) { return std::snprintf(into, size, "%s", text) < 0; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the library's names.
extern "C" {
int nvmlInit_v2() {
  const char* status = std::getenv("FAKE_NVML_STATUS");
  return status ? std::stoi(status) : 0;
}
int nvmlShutdown() { return 0; }
const char* nvmlErrorString(int status) {
  return status == 18 ? "Driver/library version mismatch" : "Unknown Error";
}
int nvmlSystemGetDriverVersion(char* text, unsigned size) { return give(text, size, "535.104"); }
int nvmlSystemGetCudaDriverVersion(int* version) { return give(version, 12020); }
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, 3U); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** gpu) {
  return index == 1 ? 4 : give(gpu, &gpus[index / 2]);
}
int nvmlDeviceGetUUID(const Gpu* gpu, char* text, unsigned size) { return give(text, size, gpu->uuid); }
int nvmlDeviceGetName(const Gpu* gpu, char* text, unsigned size) { return give(text, size, gpu->name); }
int nvmlDeviceGetMigMode(const Gpu* gpu, unsigned* now, unsigned*) {
  return gpu == &gpus[1] ? give(now, 1U) : 3;
}
int nvmlDeviceGetMaxMigDeviceCount(const Gpu*, unsigned* count) { return give(count, 7U); }
int nvmlDeviceGetMigDeviceHandleByIndex(const Gpu*, unsigned index, const Gpu** slice) {
  return index == 0 || index == 4 ? give(slice, &gpus[2 + index / 4]) : 6;
}
}
// NOLINTEND(readability-identifier-naming)
