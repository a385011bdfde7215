#include "data/images/transpose.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace consilium::data {
namespace {

using Bytes = uint8_t __attribute__((vector_size(16)));
using Words = uint16_t __attribute__((vector_size(16)));

// Interleaving the upper rows with the lower ones, once for each bit of the side, transposes a square.
template <class Row, class Value, size_t... lane>
void transpose_square(const Value* in, size_t in_step, Value* out, size_t out_step,
                      std::index_sequence<lane...>) {
  constexpr size_t side = sizeof...(lane), half = side / 2;
  std::array<Row, side> rows, mixed;
  (std::memcpy(&rows[lane], in + lane * in_step, sizeof(Row)), ...);
  for (size_t round = 1; round < side; round *= 2, rows = mixed) {
    for (size_t i = 0; i < half; ++i) {
      mixed[2 * i] = __builtin_shufflevector(rows[i], rows[i + half], (lane / 2 + lane % 2 * side)...);
      mixed[2 * i + 1] =
          __builtin_shufflevector(rows[i], rows[i + half], (half + lane / 2 + lane % 2 * side)...);
    }
  }
  (std::memcpy(out + lane * out_step, &rows[lane], sizeof(Row)), ...);
}

template <class Row, class Value>
void transpose_all(const Value* in, size_t rows, size_t columns, Value* out) {
  constexpr size_t side = sizeof(Row) / sizeof(Value);
  if (std::min(rows, columns) < side) {
    for (size_t i = 0; i < rows * columns; ++i) out[i % columns * rows + i / columns] = in[i];
    return;
  }
  for (size_t top = 0; top < rows; top += side) {
    for (size_t left = 0; left < columns; left += side) {
      // The last square along each edge overlaps the one before.
      const size_t y = std::min(top, rows - side), x = std::min(left, columns - side);
      transpose_square<Row>(in + y * columns + x, columns, out + x * rows + y, rows,
                            std::make_index_sequence<side>());
    }
  }
}

}  // namespace

void transpose(const uint8_t* in, int rows, int columns, uint8_t* out) {
  transpose_all<Bytes>(in, rows, columns, out);
}

void transpose(const uint16_t* in, int rows, int columns, uint16_t* out) {
  transpose_all<Words>(in, rows, columns, out);
}

}  // namespace consilium::data
