#pragma once

#include <nlohmann/json.hpp>
#include <optional>

// Defines to_json and from_json for a struct.
// The structured binding stops the build when a struct gains a field that is not listed here.
#define CONSILIUM_JSON(Type, ...)                                                \
  void to_json(nlohmann::json& nlohmann_json_j, const Type& nlohmann_json_t) {   \
    [[maybe_unused]] const auto& [__VA_ARGS__] = nlohmann_json_t;                \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CONSILIUM_JSON_TO, __VA_ARGS__))    \
  }                                                                              \
  void from_json(const nlohmann::json& nlohmann_json_j, Type& nlohmann_json_t) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CONSILIUM_JSON_FROM, __VA_ARGS__))  \
  }
#define CONSILIUM_JSON_TO(field) json_fields::store(nlohmann_json_j[#field], nlohmann_json_t.field);
#define CONSILIUM_JSON_FROM(field) json_fields::load(nlohmann_json_j.at(#field), nlohmann_json_t.field);

namespace consilium::json_fields {

template <class Value>
void store(nlohmann::json& json, const Value& value) {
  json = value;
}

template <class Value>
void store(nlohmann::json& json, const std::optional<Value>& value) {
  if (value) json = *value;
}

template <class Value>
void load(const nlohmann::json& json, Value& value) {
  json.get_to(value);
}

template <class Value>
void load(const nlohmann::json& json, std::optional<Value>& value) {
  value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
}

}  // namespace consilium::json_fields
