#pragma once

namespace consilium::cluster {

/// Installs `handler` for the signals that ask for a stop, and unblocks them in this thread:
/// SIGUSR1, SIGTERM, SIGINT, and SIGHUP unless nohup ignores it.
void on_stop_signals(void (*handler)(int));

}  // namespace consilium::cluster
