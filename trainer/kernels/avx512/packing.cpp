#include "trainer/kernels/avx512/vectors.h"

namespace consilium::trainer::kernels::products {
namespace {

CONSILIUM_KERNEL void transpose(__m512i (&rows)[16]) {
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
  // Four perfect shuffles swap the four bits of a word's row with those of its lane.
  CONSILIUM_UNROLL for (int round = 0; round < 4; ++round) {
    __m512i mixed[16];
    CONSILIUM_UNROLL for (int i = 0; i < 8; ++i) {
      mixed[2 * i] = _mm512_permutex2var_epi32(rows[i], low, rows[i + 8]);
      mixed[2 * i + 1] = _mm512_permutex2var_epi32(rows[i], high, rows[i + 8]);
    }
    CONSILIUM_UNROLL for (int i = 0; i < 8; ++i) rows[i] = mixed[i], rows[i + 8] = mixed[i + 8];
  }
}

}  // namespace

void pack_transposed(const Matrix& from, const Panels& to) {
  each_panel(to, [&](int first, int vectors, uint32_t* panel) {
    for (int column = first; column < first + 16 * vectors; column += 16) {
      for (int word = 0; word < to.words; word += 16) {
        __m512i block[16];
        for (int i = 0; i < 16; ++i) {
          __builtin_prefetch(from.at<uint32_t>(column + i + 16, word), 0, 2);
          block[i] = _mm512_maskz_loadu_epi32(column + i < to.columns ? first_lanes(to.words - word) : 0,
                                              from.at<uint32_t>(lesser(column + i, to.columns - 1), word));
        }
        transpose(block);
        for (int i = 0; i < lesser(16, to.words - word); ++i)
          _mm512_storeu_si512(panel + (word + i) * 16 * vectors + column - first, block[i]);
      }
    }
  });
}

void pack(const Matrix& from, int rows, const Panels& to) {
  // A few rows at a time, so that the next few can be fetched meanwhile.
  constexpr int block = 16;
  const Matrix source = from;
  for (int begin = 0; begin < rows; begin += block) {
    each_panel(to, [&, columns = to.columns](int first, int vectors, uint32_t* panel) {
      panel += begin / 2 * 16 * vectors;
      for (int row = begin; row < lesser(begin + block, rows); row += 2) {
        for (int column = first; column < first + 16 * vectors; column += 16, panel += 16) {
          const auto widened = [&](int at) {
            __builtin_prefetch(source.at<BFloat16>(at + block, column), 0, 2);
            return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(
                at < rows ? first_lanes(columns - column) : 0, source.at<BFloat16>(at, column)));
          };
          _mm512_storeu_si512(panel, _mm512_or_si512(widened(row), _mm512_slli_epi32(widened(row + 1), 16)));
        }
      }
    });
  }
}

void make_signed(const Panels& panels, int32_t* offsets) {
  const __m512i middle = _mm512_set1_epi8(-128);
  each_panel(panels, [&](int first, int vectors, uint32_t* panel) {
    for (int vector = 0; vector < vectors; ++vector) {
      __m512i sum = _mm512_setzero_si512();
      for (int word = 0; word < panels.words; ++word) {
        uint32_t* const place = panel + (word * vectors + vector) * 16;
        const __m512i bytes = _mm512_xor_si512(_mm512_loadu_si512(place), middle);
        _mm512_storeu_si512(place, bytes);
        sum = _mm512_dpbusd_epi32(sum, middle, bytes);
      }
      _mm512_storeu_si512(offsets + first + 16 * vector, _mm512_sub_epi32(_mm512_setzero_si512(), sum));
    }
  });
}

}  // namespace consilium::trainer::kernels::products
