#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium {

using Environment = std::map<std::string, std::string>;

/// This process's, without what would make a child believe that mpirun or srun had started it.
/// Unless the user has set it, `memory_hooks` is off.
Environment child_environment();
/// UCX, which comes with MPI, takes a tenth of a second and more to install its hooks as a program loads.
/// They serve only transfers between nodes.
inline constexpr const char* memory_hooks = "UCX_MEM_EVENTS";

/// Both are empty if it is not set.
std::string variable(const char* name);
std::string value_in(const Environment& environment, const std::string& name);

std::optional<fs::path> find_on_path(const std::string& program);

struct Invocation {
  std::vector<std::string> words;  ///< The first is a path, or a name on PATH.
  Environment environment = child_environment();
  enum class Capture { nothing, output, output_and_errors } capture = Capture::nothing;
  /// Out of the terminal's reach. Whatever it starts is killed when it ends.
  bool own_session = false;
  /// With no interface but loopback, where the system allows that.
  bool own_network = false;
  /// A descriptor that becomes its standard input. -1: that is empty.
  int input = -1;
};

/// A child process that outlives neither this object nor this process.
class Process {
 public:
  explicit Process(const Invocation& invocation);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Waits until it prints or ends, but no longer than `milliseconds`. Returns what it printed.
  std::string read(int milliseconds);
  /// Nothing while it runs. As in a shell, signal N gives 128 + N.
  std::optional<int> status();
  void signal(int number);
  /// Asks it to end, so that mpirun or srun can clean up, and kills it if it does not.
  void terminate();

 private:
  void kill_session() const;

  pid_t id_ = -1;
  int output_ = -1;
  bool own_session_;
  std::optional<int> status_;
};

struct Completed {
  int status = 0;
  std::string output;
};
Completed run_to_end(const Invocation& invocation);

}  // namespace consilium
