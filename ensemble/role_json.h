#pragma once

#include <nlohmann/json.hpp>

#include "ensemble/predictions.h"

namespace consilium::ensemble {

inline void to_json(nlohmann::json& out, Role role) { out = role_name(role); }
inline void from_json(const nlohmann::json& in, Role& role) { role = role_named(in.get<std::string>()); }

}  // namespace consilium::ensemble
