#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <type_traits>

// Defines to_json and from_json for a struct, whose fields are all written and all required.
// The structured binding stops the build when a struct gains a field that is not listed here.
#define CONSILIUM_JSON(Type, ...) CONSILIUM_JSON_DEFINE(Type, (__VA_ARGS__), (__VA_ARGS__), , )

// The same for a struct that has gained fields since a release stored it or made a fit's key from it. Both
// lists stand in parentheses. An `added` field is left out while it has its default, and is its default where
// a file lacks it. So earlier files still open and earlier keys stay, as long as that default never changes.
#define CONSILIUM_JSON_EXTENDED(Type, first, added)                                              \
  CONSILIUM_JSON_DEFINE(Type, (CONSILIUM_JSON_LIST first, CONSILIUM_JSON_LIST added), first,     \
                        CONSILIUM_JSON_EACH(CONSILIUM_JSON_TO_ADDED, CONSILIUM_JSON_LIST added), \
                        CONSILIUM_JSON_EACH(CONSILIUM_JSON_FROM_ADDED, CONSILIUM_JSON_LIST added))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and statements.
#define CONSILIUM_JSON_DEFINE(Type, all, first, to_added, from_added)   \
  void to_json(nlohmann::json& json_, const Type& value_) {             \
    [[maybe_unused]] const auto& [CONSILIUM_JSON_LIST all] = value_;    \
    CONSILIUM_JSON_EACH(CONSILIUM_JSON_TO, CONSILIUM_JSON_LIST first)   \
    to_added                                                            \
  }                                                                     \
  void from_json(const nlohmann::json& json_, Type& value_) {           \
    CONSILIUM_JSON_EACH(CONSILIUM_JSON_FROM, CONSILIUM_JSON_LIST first) \
    from_added                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define CONSILIUM_JSON_LIST(...) __VA_ARGS__
#define CONSILIUM_JSON_EACH(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(__VA_ARGS__))
#define CONSILIUM_JSON_TO(field) json_fields::store(json_[#field], value_.field);
#define CONSILIUM_JSON_FROM(field) json_fields::load(json_.at(#field), value_.field);
#define CONSILIUM_JSON_TO_ADDED(field) \
  json_fields::store_added(json_, #field, value_.field, std::decay_t<decltype(value_)>().field);
#define CONSILIUM_JSON_FROM_ADDED(field) \
  json_fields::load_added(json_, #field, value_.field, std::decay_t<decltype(value_)>().field);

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

template <class Value>
void store_added(nlohmann::json& object, const char* name, const Value& value, const Value& usual) {
  nlohmann::json own, other;
  store(own, value);
  store(other, usual);
  if (own != other) object[name] = own;
}

template <class Value>
void load_added(const nlohmann::json& object, const char* name, Value& value, const Value& usual) {
  value = usual;
  if (object.contains(name)) load(object[name], value);
}

}  // namespace consilium::json_fields
