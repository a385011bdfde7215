#include "cluster/signals.h"

#include <csignal>
#include <system_error>

namespace consilium::cluster {

void on_stop_signals(void (*handler)(int)) {
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT, SIGHUP}) {
    struct sigaction action{};
    if (signal == SIGHUP && sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
      continue;
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    if (sigaction(signal, &action, nullptr) != 0 || sigprocmask(SIG_UNBLOCK, &one, nullptr) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot catch signals");
  }
}

}  // namespace consilium::cluster
