#include "cluster/mpi/stop.h"

#include <atomic>

#include "cluster/signals.h"
#include "cluster/world.h"

namespace consilium::cluster {
namespace {

std::atomic<bool> stop = false;  // A signal handler can reach nothing but a global.

}  // namespace

void catch_stop_signals() {
  on_stop_signals([](int) { stop = true; });
}

void request_stop() { stop = true; }

bool stop_requested() { return stop; }

}  // namespace consilium::cluster
