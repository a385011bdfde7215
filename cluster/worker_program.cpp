#include "cluster/worker_program.h"

#include <cstring>
#include <format>

#include "base/error.h"
#include "base/process.h"

namespace consilium::cluster {
namespace {

Completed run_once(const std::vector<std::string>& arguments, Invocation::Capture capture) {
  Invocation invocation{.words = {worker_program()}, .capture = capture};
  invocation.words.insert(invocation.words.end(), arguments.begin(), arguments.end());
  Completed completed = run_to_end(invocation);
  if (completed.status > 128)
    throw std::runtime_error(
        std::format("consilium-worker ended by a signal: {}", strsignal(completed.status - 128)));
  return completed;
}

}  // namespace

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

fs::path worker_program() {
  fs::path path = own_program().replace_filename("consilium-worker");
  if (!fs::exists(path))
    throw std::runtime_error(path.string() + " is missing; build or install consilium again");
  return path;
}

int run_worker(const std::vector<std::string>& arguments) {
  return run_once(arguments, Invocation::Capture::nothing).status;
}

std::string ask_worker(const std::vector<std::string>& arguments) {
  const auto [status, output] = run_once(arguments, Invocation::Capture::output);
  if (status == 2) throw InputError("the worker refused its input");
  if (status != 0) throw std::runtime_error("the worker failed");
  return output;
}

}  // namespace consilium::cluster
