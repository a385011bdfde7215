#include "cluster/observation.h"

#include <nlohmann/json.hpp>

namespace consilium::cluster {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observation, check, host, process, state, text)

constexpr std::string_view marker = "consilium-observation ";

std::string line_of(const Observation& observation) {
  return std::string(marker) + json(observation).dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
}

std::optional<Observation> observation_in(std::string_view line) {
  const size_t start = line.find(marker);
  if (start == std::string_view::npos) return std::nullopt;
  const json fields = json::parse(line.substr(start + marker.size()), nullptr, false);
  return fields.is_object() ? std::optional(fields.get<Observation>()) : std::nullopt;
}

}  // namespace consilium::cluster
