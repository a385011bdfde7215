#include "inference/server.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "cluster/worker_program.h"

namespace consilium::inference {

Server::Sockets::Sockets() {
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket for the worker");
}

Server::Sockets::~Sockets() {
  for (const int end : ends)
    if (end >= 0) close(end);
}

Server::Server(const std::string& device, const std::string& precision)
    : worker_({.words = {cluster::worker_program(), "serve"}, .input = sockets_.ends[1]}) {
  // With the worker as the only holder of its end, its death shows at this one.
  close(std::exchange(sockets_.ends[1], -1));
  description_ = exchange({.ask = trainer::Ask::open, .device = device, .precision = precision});
}

std::vector<float> Server::ask(const trainer::Request& request) const {
  const std::string bytes = exchange(request);
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::string Server::exchange(const trainer::Request& request) const {
  trainer::send(sockets_.ends[0], request);
  std::optional<trainer::Reply> reply = trainer::receive_reply(sockets_.ends[0]);
  if (!reply) throw std::runtime_error("the worker ended without an answer; it may have run out of memory");
  if (reply->status == 2) throw InputError(reply->bytes);
  if (reply->status != 0) throw std::runtime_error(reply->bytes);
  return std::move(reply->bytes);
}

}  // namespace consilium::inference
