#pragma once

#include "trainer/kernels/activations.h"

/// Matrix products in bfloat16 and in int8 for processors with AVX-512 BF16, all of which have VNNI. Either
/// instruction multiplies 32-bit words, of two or of four values. A row's result does not depend on the other
/// rows. Everything here runs on the caller's thread.
namespace consilium::trainer::kernels::products {

/// A product makes this many rows at a time, so multiples of it waste nothing.
inline constexpr int tile_rows = 6;

/// The right operand, in panels of at most 64 columns. Each holds its columns' first words, then their
/// second.
struct Panels {
  uint32_t* data = nullptr;
  int words = 0, columns = 0;
  const int32_t* offsets = nullptr;  ///< Present for int8: see make_signed().
};

/// Columns and softmax rows are filled up to whole vectors.
constexpr int padded(int columns) { return (columns + 15) / 16 * 16; }

/// From a matrix with a row of words for each of the panels' columns. Its stride counts words.
void pack_transposed(const Matrix& from, const Panels& to);
/// From `rows` rows of bfloat16, two of which make a word.
void pack(const Matrix& from, int rows, const Panels& to);

/// y = relu(activation(product * row_scale * column_scale + earlier + shift) + residual), each part optional.
/// Either term may be y itself.
struct Finish {
  Matrix y, residual, earlier;
  const float *row_scale = nullptr, *column_scale = nullptr, *shift = nullptr;
  Activation activation = Activation::none;
  bool relu = false;
  bool float_result = false;  ///< Otherwise y is bfloat16. The residual always is, and `earlier` never.

  /// For the rows from `row` on, without `row_scale`.
  CONSILIUM_KERNEL Finish from_row(int row) const {
    Finish rest = *this;
    rest.y.data = float_result ? static_cast<void*>(y.at<float>(row, 0)) : y.at<BFloat16>(row, 0);
    if (residual) rest.residual.data = residual.at<BFloat16>(row, 0);
    if (earlier) rest.earlier.data = earlier.at<float>(row, 0);
    return rest;
  }
};

/// `left` has rows of words, which its stride counts.
void multiply(const Matrix& left, int rows, const Panels& right, const Finish& finish);
/// Of bfloat16, with the transpose of `left`.
void multiply_transposed(const Panels& left, const Panels& right, const Finish& finish);

/// The words that quantise() makes of a row.
constexpr int quantised_words(int columns) { return (columns + 31) / 32 * 8; }
/// Turns each row of bfloat16 by a fixed orthogonal matrix, which keeps its product with any other such row
/// and spreads a few large values over many places. Then rounds it to bytes b, where a value is
/// (b - 128) * the row's scale. `scratch` has four floats for each word of a row.
void quantise(const Matrix& from, int rows, int columns, uint32_t* to, float* scales, float* scratch);
/// Takes the 128 from packed bytes. Gives, for each padded column, what takes it from the left operand's too.
void make_signed(const Panels& panels, int32_t* offsets);

/// Rows of attention's scores, as float32 in padded rows.
struct Scores {
  float* values;
  int rows, columns;
  float scale;
};
/// The softmax of the scaled scores is `weights` times the row's `factors`. Its padding is zero.
void softmax(const Scores& scores, BFloat16* weights, float* factors);
/// Writes the softmax itself, and the scores' gradient from `incoming`, the softmax's. Overwrites the scores.
void softmax_gradient(const Scores& scores, const float* incoming, BFloat16* weights, BFloat16* result);

}  // namespace consilium::trainer::kernels::products
