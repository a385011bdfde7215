#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sstream>
#include <system_error>
#include <thread>
#include <utility>

#include "base/awake_clock.h"
#include "base/own_network.h"

namespace consilium {
namespace {

using namespace std::chrono_literals;
using Capture = Invocation::Capture;

[[noreturn]] void fail(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

bool describes_rank(std::string_view name) {
  if (name.starts_with("OMPI_MCA_") || name.starts_with("PMIX_MCA_") || name == "PMIX_PREFIX") return false;
  return name.starts_with("PMIX_") || name.starts_with("PMI_") || name.starts_with("OMPI_COMM_WORLD_");
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// Runs between fork and exec, where only system calls are safe.
bool set_up_child(const Invocation& invocation, const OwnNetwork& network, pid_t parent, int output) {
  if (invocation.own_session && setsid() < 0) return false;
  if (!network.enter() || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return false;
  const int input = invocation.input >= 0 ? invocation.input : open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (dup2(input, STDIN_FILENO) < 0) return false;
  if (invocation.capture != Capture::nothing && dup2(output, STDOUT_FILENO) < 0) return false;
  return invocation.capture != Capture::output_and_errors || dup2(output, STDERR_FILENO) >= 0;
}

}  // namespace

Environment child_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos && !describes_rank(text.substr(0, equals)))
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  environment.emplace(memory_hooks, "no");
  return environment;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string value_in(const Environment& environment, const std::string& name) {
  return environment.contains(name) ? environment.at(name) : "";
}

std::optional<fs::path> find_on_path(const std::string& program) {
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path path = fs::path(folder) / program;
    if (access(path.c_str(), X_OK) == 0 && !fs::is_directory(path)) return path;
  }
  return std::nullopt;
}

Process::Process(const Invocation& invocation) : own_session_(invocation.own_session) {
  std::vector<std::string> words = invocation.words, variables;
  const auto program = words[0].find('/') == std::string::npos ? find_on_path(words[0]) : fs::path(words[0]);
  if (!program) throw std::runtime_error("cannot find " + words[0] + " on PATH");
  if (access(program->c_str(), X_OK) != 0) fail("run " + program->string());
  for (const auto& [name, value] : invocation.environment) variables.push_back(name + "=" + value);
  const auto word_pointers = pointers_to(words), variable_pointers = pointers_to(variables);
  const OwnNetwork network(invocation.own_network);
  // Orphans of the session then become this process's children, so that it can wait for their end.
  if (own_session_ && prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail("adopt the workers");
  // A parent that ignores SIGCHLD passes that on, and exit statuses would be lost.
  if (std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) fail("wait for " + words[0]);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("make a pipe");
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ == 0) {
    if (set_up_child(invocation, network, parent, ends[1]))
      execve(program->c_str(), word_pointers.data(), variable_pointers.data());
    _exit(127);
  }
  close(ends[1]);
  if (id_ < 0 || invocation.capture == Capture::nothing) {
    close(ends[0]);
  } else {
    output_ = ends[0];
  }
  if (id_ < 0) fail("start " + words[0]);
}

Process::~Process() {
  terminate();
  if (output_ >= 0) close(output_);
}

std::string Process::read(int milliseconds) {
  pollfd source{.fd = output_, .events = POLLIN};
  // With no pipe to watch, only a short wait notices the end promptly.
  if (poll(&source, 1, output_ < 0 ? std::min(milliseconds, 2) : milliseconds) <= 0) return "";
  std::string text(1 << 16, '\0');
  const ssize_t count = ::read(output_, text.data(), text.size());
  if (count == 0) close(std::exchange(output_, -1));
  text.resize(std::max<ssize_t>(count, 0));
  return text;
}

std::optional<int> Process::status() {
  int how = 0;
  if (!status_ && waitpid(id_, &how, WNOHANG) == id_) {
    status_ = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    if (own_session_) kill_session();
  }
  return status_;
}

void Process::signal(int number) {
  if (!status()) kill(id_, number);
}

void Process::terminate() {
  signal(SIGTERM);
  for (AwakeClock clock; !status(); read(10)) {
    if (clock.now() > 2.5) signal(SIGKILL);
  }
}

void Process::kill_session() const {
  // mpirun gives each rank a process group of its own, so only the session ties them together.
  siginfo_t child{};
  AwakeClock clock;
  for (bool found = true;
       found && clock.now() < 5 && waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;) {
    found = false;
    std::error_code ignored;
    for (fs::directory_iterator entry("/proc", ignored), end; entry != end; entry.increment(ignored)) {
      const auto id = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
      if (id <= 0 || getsid(id) != id_) continue;
      found = true;
      // A killed srun leaves a helper, which needs a moment to cancel the step on the other nodes.
      if (clock.now() > 2) kill(id, SIGKILL);
      waitpid(id, nullptr, WNOHANG);
    }
    if (found) std::this_thread::sleep_for(5ms);
  }
}

Completed run_to_end(const Invocation& invocation) {
  Process process(invocation);
  std::string output;
  for (bool last = false; !last;) {
    const bool ended = process.status().has_value();
    const std::string text = process.read(ended ? 0 : 100);
    output += text;
    last = ended && text.empty();
  }
  return {*process.status(), output};
}

}  // namespace consilium
