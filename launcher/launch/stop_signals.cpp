#include "launcher/launch/stop_signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "cluster/outcome.h"
#include "cluster/signals.h"

namespace consilium::launcher {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<bool> deferred = false, stop = false;
std::atomic<int> interrupts = 0;

void on_signal(int number) {
  const bool first = !stop.exchange(true);
  if (number == SIGINT) ++interrupts;
  if (deferred) return;
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, how_to_resume, first ? std::strlen(how_to_resume) : 0);
  _exit(cluster::stopped_status);
}

}  // namespace

void exit_on_stop_signals() {
  cluster::on_stop_signals(on_signal);
  // Ctrl-C also ends a `tee` behind the program, and the next line of progress must not cut the stop short.
  std::signal(SIGPIPE, SIG_IGN);
}

DeferredStop::DeferredStop() {
  deferred = true;
  exit_on_stop_signals();
}

DeferredStop::~DeferredStop() { deferred = false; }

bool DeferredStop::requested() const { return stop; }
bool DeferredStop::insisted() const { return interrupts >= 3; }

}  // namespace consilium::launcher
