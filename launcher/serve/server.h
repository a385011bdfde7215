#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "trainer/model/channel.h"

namespace consilium::launcher {

/// A `consilium-worker serve` of this process's own, which ends with the object.
class Server {
 public:
  /// Returns once the worker has opened the device.
  Server(const std::string& device, const std::string& precision);

  /// Such as "cpu in bf16".
  const std::string& description() const { return description_; }
  /// The worker's errors are thrown here, bad input as an InputError.
  std::vector<float> ask(const trainer::Request& request) const;

 private:
  struct Process {
    Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    pid_t id = 0;
    int socket = -1;
  };

  std::string exchange(const trainer::Request& request) const;

  Process process_;
  std::string description_;
};

}  // namespace consilium::launcher
