#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::cluster {

/// The variable by which the launcher tells each worker how many it has started.
inline constexpr const char* workers_variable = "CONSILIUM_WORKERS";

/// The running program's own file.
fs::path own_program();
/// `consilium-worker` beside the running program. Throws if it is missing.
fs::path worker_program();

/// Runs one `consilium-worker ARGUMENTS` without MPI, on this process's standard output and error, and
/// returns its exit status. It has then printed its own error. Throws if a signal killed it.
int run_worker(const std::vector<std::string>& arguments);
/// The same, but returns its standard output. Throws if it fails: an InputError if it exits with 2.
std::string ask_worker(const std::vector<std::string>& arguments);

}  // namespace consilium::cluster
