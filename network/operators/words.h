#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"

/// The text of graphs and programs. A space follows every word. Names and lists start with their length, so a
/// name may hold anything. A struct passes its fields to `visit` in a member function `words(visit)`.
namespace consilium::network {

inline void require_sound(bool sound) {
  if (!sound) throw InputError("the description of a network is damaged");
}

struct WordWriter {
  std::string text;

  void word(std::string_view word) { (text += word) += ' '; }
  template <class Number>
  void number(Number value) {
    std::array<char, 32> digits{};
    word({digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
  }

  template <class Value>
  void operator()(Value& value) {
    if constexpr (std::is_class_v<Value>)
      value.words([&](auto&... fields) { ((*this)(fields), ...); });
    else if constexpr (std::is_enum_v<Value>)
      number(static_cast<int>(value));
    else
      number(+value);
  }
  void operator()(std::monostate& /*none*/) {}
  void operator()(std::string& name) {
    number(name.size());
    word(name);
  }
  template <class Item>
  void operator()(std::vector<Item>& list) {
    number(list.size());
    for (Item& item : list) (*this)(item);
  }
  template <class... Kinds>
  void operator()(std::variant<Kinds...>& value) {
    number(value.index());
    std::visit(*this, value);
  }
};

struct WordReader {
  std::string_view rest;

  std::string_view word(size_t length) {
    require_sound(length < rest.size());
    const std::string_view word = rest.substr(0, length);
    rest.remove_prefix(length + 1);
    return word;
  }
  std::string_view word() { return word(rest.find(' ')); }
  template <class Number>
  Number number() {
    const std::string_view digits = word();
    Number value{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    require_sound(error == std::errc() && end == digits.end());
    return value;
  }

  template <class Value>
  void operator()(Value& value) {
    if constexpr (std::is_class_v<Value>)
      value.words([&](auto&... fields) { ((*this)(fields), ...); });
    else if constexpr (std::is_enum_v<Value> || std::is_same_v<Value, bool>)
      value = static_cast<Value>(number<int>());
    else
      value = number<Value>();
  }
  void operator()(std::monostate& /*none*/) {}
  void operator()(std::string& name) { name = word(number<size_t>()); }
  template <class Item>
  void operator()(std::vector<Item>& list) {
    for (auto left = number<size_t>(); left > 0; --left) (*this)(list.emplace_back());
  }
  template <class... Kinds>
  void operator()(std::variant<Kinds...>& value) {
    const auto kind = number<size_t>();
    size_t next = 0;
    require_sound(((kind == next++ && ((*this)(value.template emplace<Kinds>()), true)) || ...));
  }
};

}  // namespace consilium::network
