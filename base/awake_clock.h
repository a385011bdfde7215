#pragma once

#include <algorithm>
#include <chrono>

namespace consilium {

/// Seconds since construction, for time-outs. A long gap between two readings counts as one second: the
/// reader itself was suspended or stalled then, and must not blame others for their silence.
class AwakeClock {
 public:
  double now() {
    const auto time = std::chrono::steady_clock::now();
    seconds_ += std::min(1.0, std::chrono::duration<double>(time - last_).count());
    last_ = time;
    return seconds_;
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  double seconds_ = 0;
};

}  // namespace consilium
