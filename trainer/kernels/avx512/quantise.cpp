#include "trainer/kernels/avx512/vectors.h"

// The orthogonal matrix is a Walsh-Hadamard transform of groups of up to 128 columns, after fixed changes of
// sign, without which a row's mean would gather in one place.
namespace consilium::trainer::kernels::products {
namespace {

constexpr uint32_t sign_changes[4] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A};

/// Sums and differences of the lanes whose numbers differ in one of the two highest bits.
CONSILIUM_KERNEL __m512 mix_lanes(__m512 x) {
  const __m512 plus = _mm512_set1_ps(1), minus = _mm512_set1_ps(-1);
  x = _mm512_fmadd_ps(x, _mm512_mask_blend_ps(0xff00, plus, minus), _mm512_shuffle_f32x4(x, x, 0b01001110));
  return _mm512_fmadd_ps(x, _mm512_mask_blend_ps(0xf0f0, plus, minus),
                         _mm512_shuffle_f32x4(x, x, 0b10110001));
}

/// Turns a row in groups of `Units` times 32 columns, which lengthens it by the root of 8 * Units.
/// Returns the largest magnitude, or a NaN if there is one.
template <int Units>
CONSILIUM_KERNEL float turn(const BFloat16* row, int columns, float* to) {
  __m512i largest = _mm512_setzero_si512();
  for (int column = 0; column < columns; column += 32 * Units) {
    __m512 x[2 * Units];
    CONSILIUM_UNROLL for (int unit = 0; unit < Units; ++unit) {
      const int at = column + 32 * unit;
      const __m512i pairs = Units > 1 || columns - at >= 32
                                ? _mm512_loadu_si512(row + at)
                                : _mm512_maskz_loadu_epi16((1U << (columns - at)) - 1, row + at);
      // A product with ones widens a pair, changes its signs and adds it up in one instruction.
      const __m512i signs =
          _mm512_mask_blend_epi16(sign_changes[unit], _mm512_set1_epi16(0x3f80), _mm512_set1_epi16(-0x4080));
      const __m512i opposed = _mm512_xor_si512(signs, _mm512_set1_epi32(0x8000));
      x[2 * unit] = _mm512_dpbf16_ps(_mm512_setzero_ps(), (__m512bh)pairs, (__m512bh)signs);
      x[2 * unit + 1] = _mm512_dpbf16_ps(_mm512_setzero_ps(), (__m512bh)pairs, (__m512bh)opposed);
    }
    CONSILIUM_UNROLL for (int apart = 2; apart < 2 * Units; apart *= 2) {
      CONSILIUM_UNROLL for (int i = 0; i < 2 * Units; ++i) {
        if (i & apart) continue;
        const __m512 sum = x[i] + x[i + apart];
        x[i + apart] = x[i] - x[i + apart];
        x[i] = sum;
      }
    }
    CONSILIUM_UNROLL for (int i = 0; i < 2 * Units; ++i) {
      const __m512 turned = mix_lanes(x[i]);
      largest = _mm512_max_epu32(largest, _mm512_castps_si512(_mm512_abs_ps(turned)));
      _mm512_storeu_ps(to + column + 16 * i, turned);
    }
  }
  return __builtin_bit_cast(float, _mm512_reduce_max_epu32(largest));
}

template <int Units>
void quantise_rows(const Matrix& from, int rows, int columns, uint32_t* to, float* scales, float* scratch) {
  const int words = quantised_words(columns);
  for (int row = 0; row < rows; ++row, to += words) {
    const float largest = turn<Units>(from.at<BFloat16>(row, 0), columns, scratch) + 1e-30F;
    scales[row] = largest * (1 / (127 * __builtin_sqrtf(8 * Units)));
    // The sum's lowest byte is the nearest whole number plus 128.
    const __m512 factor = _mm512_set1_ps(127 / largest), rounder = _mm512_set1_ps(0x1.8p23F + 128);
    for (int word = 0; word < words; word += 8) {
      const auto rounded = [&](int half) {
        return _mm512_castps_si512(
            _mm512_fmadd_ps(_mm512_loadu_ps(scratch + 4 * word + 16 * half), factor, rounder));
      };
      const __m512i both = _mm512_mask_blend_epi16(0xaaaaaaaa, rounded(0), _mm512_slli_epi32(rounded(1), 16));
      _mm256_storeu_epi32(to + word, _mm512_cvtepi16_epi8(both));
    }
  }
}

}  // namespace

void quantise(const Matrix& from, int rows, int columns, uint32_t* to, float* scales, float* scratch) {
  const auto code = columns % 128 == 0  ? quantise_rows<4>
                    : columns % 64 == 0 ? quantise_rows<2>
                                        : quantise_rows<1>;
  code(from, rows, columns, to, scales, scratch);
}

}  // namespace consilium::trainer::kernels::products
