#include "trainer/protocol/channel.h"

#include <sys/socket.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "base/digest.h"
#include "study/fits/json.h"

namespace consilium::trainer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TestAugment, count, augment, seed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, ask, device, precision, models, height, width, test_augment,
                                   images, classes, layer, columns)

namespace {

/// Repeats a send or a receive until `size` bytes have passed. False if the other end closes first.
template <class Call>
bool transfer(size_t size, const Call& call) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = call(done);
    if (moved == 0 || (moved < 0 && (errno == EPIPE || errno == ECONNRESET))) return false;
    if (moved < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot reach the other program");
    if (moved > 0) done += moved;
  }
  return true;
}

/// A message is two sizes, a header in MessagePack and a body.
void send_message(int socket, const nlohmann::json& header, std::string_view body) {
  const std::vector<uint8_t> packed = nlohmann::json::to_msgpack(header);
  const std::array<uint64_t, 2> sizes{packed.size(), body.size()};
  for (const std::string_view part : {bytes_of(sizes), bytes_of(packed), body})
    transfer(part.size(), [&](size_t done) {
      return ::send(socket, part.data() + done, part.size() - done, MSG_NOSIGNAL);
    });
}

bool fill(int socket, void* into, size_t size) {
  return transfer(size,
                  [&](size_t done) { return recv(socket, static_cast<char*>(into) + done, size - done, 0); });
}

std::optional<nlohmann::json> receive_message(int socket, std::string& body) {
  std::array<uint64_t, 2> sizes{};
  if (!fill(socket, sizes.data(), sizeof sizes)) return {};
  std::vector<uint8_t> packed(sizes[0]);
  body.resize(sizes[1]);
  if (!fill(socket, packed.data(), packed.size()) || !fill(socket, body.data(), body.size())) return {};
  return nlohmann::json::from_msgpack(packed);
}

}  // namespace

void send(int socket, const Request& request) { send_message(socket, request, request.pixels); }

void send(int socket, const Reply& reply) { send_message(socket, reply.status, reply.bytes); }

std::optional<Request> receive_request(int socket) {
  Request request;
  const auto header = receive_message(socket, request.pixels);
  if (!header) return {};
  header->get_to(request);
  return request;
}

std::optional<Reply> receive_reply(int socket) {
  Reply reply;
  const auto header = receive_message(socket, reply.bytes);
  if (!header) return {};
  header->get_to(reply.status);
  return reply;
}

}  // namespace consilium::trainer
