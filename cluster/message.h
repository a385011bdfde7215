#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/outcome.h"

namespace consilium::cluster {

/// What a worker and the coordinator say to each other.
struct Message {
  enum class Kind {
    pulse,     ///< From a worker, every `pulse_seconds`: `task`, `steps`, `share` and `waiting`.
    event,     ///< From a worker: `text` is a JSON object.
    finished,  ///< From a worker: its task's `outcome`, and the error in `text`.
    start,     ///< To a worker: `task` and `ranks`.
    stop,      ///< Either way: everyone should checkpoint.
    exit,      ///< To a worker, which echoes it: the job's `outcome`, and `abrupt`.
  };
  Kind kind = Kind::pulse;
  int task = -1;
  std::vector<int> ranks;
  uint64_t steps = 0;  ///< Grows while the worker gets on.
  double share = 0;
  bool waiting = false;  ///< For another rank of its group.
  Outcome outcome = Outcome::done;
  bool abrupt = false;  ///< Some rank is stuck, so MPI cannot be shut down.
  std::string text;
};

inline constexpr double pulse_seconds = 0.25;

std::string encode(const Message& message);
Message decode(std::string_view bytes);

}  // namespace consilium::cluster
