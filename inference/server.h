#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/process.h"
#include "trainer/protocol/channel.h"

namespace consilium::inference {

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
  struct Sockets {
    Sockets();
    Sockets(const Sockets&) = delete;
    Sockets& operator=(const Sockets&) = delete;
    ~Sockets();

    std::array<int, 2> ends{};  ///< This process's, then the worker's.
  };

  std::string exchange(const trainer::Request& request) const;

  Sockets sockets_;
  Process worker_;
  std::string description_;
};

}  // namespace consilium::inference
