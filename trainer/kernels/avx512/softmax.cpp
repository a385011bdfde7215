#include "trainer/kernels/avx512/vectors.h"

namespace consilium::trainer::kernels::products {
namespace {

/// Calls `visit(column, powers)` for a row's vectors, and returns one over the powers' sum.
template <class Visit>
CONSILIUM_KERNEL float exponentiate(const Scores& scores, const float* row, Visit&& visit) {
  const int last = padded(scores.columns) - 16;
  const __mmask16 inside = first_lanes(scores.columns - last);
  __m512 largest = _mm512_mask_loadu_ps(_mm512_set1_ps(-INFINITY), inside, row + last);
  for (int column = 0; column < last; column += 16)
    largest = _mm512_max_ps(largest, _mm512_loadu_ps(row + column));
  const float factor = scores.scale * log2_e, offset = -factor * _mm512_reduce_max_ps(largest);
  const auto powers_at = [&](int column) {
    return power_of_two<BFloat16>(Floats::load(row + column) * factor + offset);
  };
  Floats sum{_mm512_maskz_mov_ps(inside, powers_at(last).v), 0};
  visit(last, sum);
  for (int column = 0; column < last; column += 16) {
    const Floats powers = powers_at(column);
    sum = sum + powers;
    visit(column, powers);
  }
  return 1 / _mm512_reduce_add_ps(sum.v);
}

}  // namespace

void softmax(const Scores& scores, BFloat16* weights, float* factors) {
  const Scores own = scores;
  const int width = padded(own.columns);
  for (int row = 0; row < own.rows; ++row, weights += width) {
    factors[row] = exponentiate(own, own.values + row * width,
                                [&](int column, Floats powers) { powers.store(weights + column); });
  }
}

void softmax_gradient(const Scores& scores, const float* incoming, BFloat16* weights, BFloat16* result) {
  const Scores own = scores;
  const int width = padded(own.columns), last = width - 16;
  const __mmask16 inside = first_lanes(own.columns - last);
  for (int row = 0; row < own.rows; ++row, incoming += width, weights += width, result += width) {
    float* const values = own.values + row * width;
    // A row's padding may hold anything, and a NaN there would survive its weight of zero.
    const auto incoming_at = [&](int column) {
      return Floats(_mm512_maskz_loadu_ps(column < last ? 0xffff : inside, incoming + column), 0);
    };
    Floats products = 0.F;
    const float factor = exponentiate(own, values, [&](int column, Floats powers) {
      powers.store(values + column);
      products = products + powers * incoming_at(column);
    });
    const float mean = _mm512_reduce_add_ps(products.v) * factor;
    for (int column = 0; column < width; column += 16) {
      const Floats weight = Floats::load(values + column) * factor;
      weight.store(weights + column);
      (weight * own.scale * (incoming_at(column) - mean)).store(result + column);
    }
  }
}

}  // namespace consilium::trainer::kernels::products
