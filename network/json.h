#pragma once

#include <nlohmann/json_fwd.hpp>
#include "network/network.h"

namespace consilium::network {

// `nlohmann::json text = network;` and `text.get<Network>()`. Equal values give equal text.
void to_json(nlohmann::json& json, const Graph& graph);
void from_json(const nlohmann::json& json, Graph& graph);
void to_json(nlohmann::json& json, const Network& network);
void from_json(const nlohmann::json& json, Network& network);

}  // namespace consilium::network
