#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace consilium::trainer {

inline constexpr size_t dot_tile = 4;
/// The most terms whose sum is sure to fit 32 bits.
inline constexpr size_t longest_dot = 65536;

/// The dot product of each left row with each right row, at [left * dot_tile + right]. Uses the widest vector
/// instructions that the processor has.
std::array<int32_t, dot_tile * dot_tile> dot_products(const std::array<const uint8_t*, dot_tile>& left,
                                                      const std::array<const int8_t*, dot_tile>& right,
                                                      size_t length);

}  // namespace consilium::trainer
