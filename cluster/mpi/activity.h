#pragma once

#include <atomic>
#include <cstdint>

namespace consilium::cluster {

/// What the training thread is doing, for the thread that reports to the coordinator.
struct Activity {
  std::atomic<int> task = -1;
  std::atomic<uint64_t> steps = 0;
  std::atomic<double> share = 0;
  std::atomic<bool> waiting = false;  ///< In a collective.
};

}  // namespace consilium::cluster
