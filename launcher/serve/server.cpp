#include "launcher/serve/server.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "launcher/launch/worker_program.h"

namespace consilium::launcher {
namespace {

/// Returns 0 or the error's number.
int spawn_server(std::string program, int socket, pid_t& id) {
  std::string subcommand = "serve";
  const std::array<char*, 3> words{program.data(), subcommand.data(), nullptr};
  posix_spawn_file_actions_t actions;
  if (const int error = posix_spawn_file_actions_init(&actions)) return error;
  int error = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  if (error == 0) error = posix_spawn(&id, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Server::Process::Process() {
  const std::string program = worker_program();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for the worker");
  socket = ends[0];
  const int error = spawn_server(program, ends[1], id);
  close(ends[1]);
  if (error == 0) return;
  close(socket);
  throw std::system_error(error, std::generic_category(), "cannot start " + program);
}

Server::Process::~Process() {
  // The worker writes no files, and unloading LibTorch in good order only takes time.
  kill(id, SIGKILL);
  waitpid(id, nullptr, 0);
  close(socket);
}

Server::Server(const std::string& device, const std::string& precision)
    : description_(exchange({.ask = trainer::Ask::open, .device = device, .precision = precision})) {}

std::vector<float> Server::ask(const trainer::Request& request) const {
  const std::string bytes = exchange(request);
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::string Server::exchange(const trainer::Request& request) const {
  trainer::send(process_.socket, request);
  std::optional<trainer::Reply> reply = trainer::receive_reply(process_.socket);
  if (!reply) throw std::runtime_error("the worker ended without an answer; it may have run out of memory");
  if (reply->status == 2) throw InputError(reply->bytes);
  if (reply->status != 0) throw std::runtime_error(reply->bytes);
  return std::move(reply->bytes);
}

}  // namespace consilium::launcher
