#pragma once

#include <string>
#include <vector>

namespace consilium::cluster {

/// What one worker computes on: a whole card, or a MIG slice of one.
struct Gpu {
  std::string uuid, name;
  bool is_slice = false;
};

struct Gpus {
  std::string driver;    ///< Its version. Empty if none is loaded.
  int cuda_version = 0;  ///< The newest that the driver supports, such as 12090.
  /// Those that this process may use: control groups hide some, and CUDA_VISIBLE_DEVICES chooses.
  std::vector<Gpu> visible;
  std::string error;  ///< Why a driver that is there does not answer.

  bool has_slices() const;
};

/// Asks the driver's management library, NVML, which takes neither a CUDA context nor a card's memory.
Gpus find_gpus(const char* library = "libnvidia-ml.so.1");

}  // namespace consilium::cluster
