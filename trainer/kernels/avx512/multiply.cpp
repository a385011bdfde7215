#include "trainer/kernels/avx512/vectors.h"

namespace consilium::trainer::kernels::products {
namespace {

/// One panel, and all the rows that meet it.
struct Task {
  Matrix left;
  int rows, step;  ///< A row's words lie `step` apart.
  const Panels& right;
  const uint32_t* panel;
  int column;
  const Finish& finish;
};

/// Sums of tile_rows rows and V vectors of columns, which stay in registers until they are finished.
template <int V>
struct Tile {
  Floats sums[tile_rows][V];
  int rows[tile_rows];  ///< The matrix's last row stands for any beyond it.
  __mmask16 last;       ///< The columns that the last vector has.

  template <class Visit>
  CONSILIUM_KERNEL void each(Visit&& visit) {
    CONSILIUM_UNROLL for (int r = 0; r < tile_rows; ++r) {
      CONSILIUM_UNROLL for (int v = 0; v < V; ++v) visit(sums[r][v], r, v);
    }
  }
  CONSILIUM_KERNEL __mmask16 lanes(int v) const { return v == V - 1 ? last : 0xffff; }

  template <bool Int8>
  CONSILIUM_KERNEL void accumulate(const Task& task, const uint32_t* ahead) {
    const uint32_t* left[tile_rows];
    CONSILIUM_UNROLL for (int r = 0; r < tile_rows; ++r) left[r] = task.left.at<uint32_t>(rows[r], 0);
    each([&](Floats& sum, int, int v) {
      sum.v = Int8 ? _mm512_loadu_ps(task.right.offsets + task.column + 16 * v) : _mm512_setzero_ps();
    });
    const uint32_t *panel = task.panel, *const end = panel + int64_t{task.right.words} * 16 * V;
    for (int64_t at = 0; panel != end; at += task.step, panel += 16 * V, ahead += 16) {
      __builtin_prefetch(ahead, 0, 2);
      __m512i right[V], word[tile_rows];
      CONSILIUM_UNROLL for (int v = 0; v < V; ++v) right[v] = _mm512_loadu_si512(panel + 16 * v);
      each([&](Floats& sum, int r, int v) {
        if (v == 0) word[r] = _mm512_broadcastd_epi32(_mm_loadu_si32(left[r] + at));
        // With the intrinsics, GCC moves the sums between registers in every round.
        if constexpr (Int8) {  // NOLINT(bugprone-branch-clone): the instructions differ.
          asm("vpdpbusd %2, %1, %0" : "+v"(sum.v) : "v"(word[r]), "v"(right[v]));
        } else {
          asm("vdpbf16ps %2, %1, %0" : "+v"(sum.v) : "v"(word[r]), "v"(right[v]));
        }
      });
    }
    if (Int8) each([](Floats& sum, int, int) { sum.v = _mm512_cvtepi32_ps(_mm512_castps_si512(sum.v)); });
  }

  template <Activation Kind>
  CONSILIUM_KERNEL void activate_if(Activation kind) {
    if (kind == Kind) each([](Floats& sum, int, int) { sum = activate<BFloat16>(Kind, sum); });
  }

  CONSILIUM_KERNEL void finish(const Finish& how, int column) {
    const auto of_columns = [&](const float* values, int v) {
      return Floats(_mm512_maskz_loadu_ps(lanes(v), values + column + 16 * v), 0);
    };
    if (how.row_scale) each([&](Floats& sum, int r, int) { sum = sum * how.row_scale[rows[r]]; });
    if (how.column_scale) each([&](Floats& sum, int, int v) { sum = sum * of_columns(how.column_scale, v); });
    if (how.earlier) {
      each([&](Floats& sum, int r, int v) { sum = sum + of_columns(how.earlier.at<float>(rows[r], 0), v); });
    }
    if (how.shift) each([&](Floats& sum, int, int v) { sum = sum + of_columns(how.shift, v); });
    activate_if<Activation::gelu>(how.activation);
    activate_if<Activation::silu>(how.activation);
    if (how.residual) {
      each([&](Floats& sum, int r, int v) {
        const __m256i halves =
            _mm256_maskz_loadu_epi16(lanes(v), how.residual.at<BFloat16>(rows[r], column) + 16 * v);
        sum.v += _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16));
      });
    }
    if (how.relu) each([](Floats& sum, int, int) { sum.v = _mm512_max_ps(_mm512_setzero_ps(), sum.v); });
    const Matrix y = how.y;
    if (how.float_result) {
      each([&](Floats& sum, int r, int v) {
        _mm512_mask_storeu_ps(y.at<float>(rows[r], column) + 16 * v, lanes(v), sum.v);
      });
    } else {
      each([&](Floats& sum, int r, int v) {
        _mm256_mask_storeu_epi16(y.at<BFloat16>(rows[r], column) + 16 * v, lanes(v),
                                 (__m256i)_mm512_cvtneps_pbh(sum.v));
      });
    }
  }
};

template <bool Int8, int V>
__attribute__((flatten, noinline)) void multiply_panel(const Task& given) {
  const Task task = given;
  const Finish& finish = task.finish;
  const int64_t lines = task.right.words;
  for (int row = 0; row < task.rows; row += tile_rows) {
    Tile<V> tile;
    tile.last = first_lanes(task.right.columns - task.column - 16 * (V - 1));
    CONSILIUM_UNROLL for (int r = 0; r < tile_rows; ++r) {
      tile.rows[r] = lesser(row + r, task.rows - 1);
      CONSILIUM_UNROLL for (int column = 0; column < 16 * V; column += 32) {
        if (!finish.float_result)
          __builtin_prefetch(finish.y.at<BFloat16>(tile.rows[r], task.column + column), 1);
        if (finish.residual)
          __builtin_prefetch(finish.residual.at<BFloat16>(tile.rows[r], task.column + column));
      }
    }
    // The first four tiles each fetch a quarter of the next panel.
    const int part = row / tile_rows;
    tile.template accumulate<Int8>(task, task.panel + (part < 4 ? 16 * lines * (V + part) : 0));
    tile.finish(finish, task.column);
  }
}

void multiply_strided(const Matrix& left, int rows, int step, const Panels& right, const Finish& finish) {
  constexpr void (*code[2][4])(const Task&) = {
      {multiply_panel<false, 1>, multiply_panel<false, 2>, multiply_panel<false, 3>,
       multiply_panel<false, 4>},
      {multiply_panel<true, 1>, multiply_panel<true, 2>, multiply_panel<true, 3>, multiply_panel<true, 4>}};
  each_panel(right, [&](int column, int vectors, const uint32_t* panel) {
    code[right.offsets != nullptr][vectors - 1]({left, rows, step, right, panel, column, finish});
  });
}

}  // namespace

void multiply(const Matrix& left, int rows, const Panels& right, const Finish& finish) {
  multiply_strided(left, rows, 1, right, finish);
}

void multiply_transposed(const Panels& left, const Panels& right, const Finish& finish) {
  each_panel(left, [&](int row, int vectors, uint32_t* panel) {
    multiply_strided({panel, 1}, lesser(16 * vectors, left.columns - row), 16 * vectors, right,
                     finish.from_row(row));
  });
}

}  // namespace consilium::trainer::kernels::products
