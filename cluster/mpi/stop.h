#pragma once

namespace consilium::cluster {

/// Makes SIGUSR1, SIGTERM and SIGINT set stop_requested(), also one that arrived while it was blocked.
void catch_stop_signals();
void request_stop();

}  // namespace consilium::cluster
