#include "cluster/message.h"

#include <nlohmann/json.hpp>

namespace consilium::cluster {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Message, kind, task, ranks, steps, share, waiting, outcome, abrupt, text)

std::string encode(const Message& message) {
  return nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Message decode(std::string_view bytes) { return nlohmann::json::parse(bytes).get<Message>(); }

}  // namespace consilium::cluster
