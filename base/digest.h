#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace consilium {

/// Names content: 32 hexadecimal digits of XXH3. Not for secrets.
std::string digest(std::string_view bytes);
uint64_t digest64(std::string_view bytes);

/// The bytes of a contiguous range of plain values.
template <class Range>
std::string_view bytes_of(const Range& values) {
  const std::span view(values);
  return {reinterpret_cast<const char*>(view.data()), view.size_bytes()};
}

}  // namespace consilium
