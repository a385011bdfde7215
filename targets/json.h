#pragma once

#include <nlohmann/json.hpp>

#include "targets/targets.h"

namespace consilium::targets {

inline void to_json(nlohmann::json& out, Link link) { out = link_name(link); }
inline void from_json(const nlohmann::json& in, Link& link) { link = link_named(in.get<std::string>()); }

inline void to_json(nlohmann::json& out, const Targets& targets) {
  out = {{"link", targets.link()}, {"width", targets.width()}, {"packed", targets.packed()}};
}

inline void from_json(const nlohmann::json& in, Targets& targets) {
  targets = {in.at("link").get<Link>(), in.at("width").get<int>(), in.at("packed").get<std::vector<float>>()};
}

}  // namespace consilium::targets
