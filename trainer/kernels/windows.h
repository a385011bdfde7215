#pragma once

#include "trainer/kernels/pack.h"

/// Kernels that slide a window over a map. Rows are the pixels of their result, columns its channels.
namespace consilium::trainer::kernels {

CONSILIUM_KERNEL int lesser(int a, int b) { return a < b ? a : b; }
CONSILIUM_KERNEL int greater(int a, int b) { return a < b ? b : a; }

struct Pixel {
  int image, y, x;

  CONSILIUM_KERNEL Pixel(unsigned row, unsigned height, unsigned width)
      : image(row / width / height), y(row / width % height), x(row % width) {}
};

struct Sliding {
  int in_height, in_width, out_height, out_width;
  int height, width, stride, top, left;

  /// Calls `visit(input row, tap)` for each tap of an output's window that lies inside the map.
  template <class Visit>
  CONSILIUM_KERNEL void each_input(int row, Visit&& visit) const {
    const Pixel out(row, out_height, out_width);
    const int y0 = out.y * stride - top, x0 = out.x * stride - left;
    for (int y = greater(y0, 0); y < lesser(y0 + height, in_height); ++y) {
      for (int x = greater(x0, 0); x < lesser(x0 + width, in_width); ++x) {
        visit((out.image * in_height + y) * in_width + x, (y - y0) * width + x - x0);
      }
    }
  }

  /// Calls `visit(output row, tap)` for each window that covers an input.
  template <class Visit>
  CONSILIUM_KERNEL void each_output(int row, Visit&& visit) const {
    const Pixel in(row, in_height, in_width);
    const int y0 = in.y + top, x0 = in.x + left;
    if (y0 < 0 || x0 < 0) return;
    const int last_y = lesser(y0 / stride, out_height - 1), last_x = lesser(x0 / stride, out_width - 1);
    for (int y = last_y; y >= 0 && y0 - y * stride < height; --y) {
      for (int x = last_x; x >= 0 && x0 - x * stride < width; --x) {
        visit((in.image * out_height + y) * out_width + x, (y0 - y * stride) * width + x0 - x * stride);
      }
    }
  }

  CONSILIUM_KERNEL int taps_inside(int row) const {
    const Pixel out(row, out_height, out_width);
    const int y0 = out.y * stride - top, x0 = out.x * stride - left;
    return (lesser(y0 + height, in_height) - greater(y0, 0)) *
           (lesser(x0 + width, in_width) - greater(x0, 0));
  }
};

/// A tap's number as a value that bfloat16 holds exactly and that grows with it.
CONSILIUM_KERNEL float tap_code(int tap) { return __builtin_bit_cast(float, (tap + 0x80) << 16); }

struct MaxPool {
  Matrix x, y, winners;
  Sliding sliding;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    Pack<N> best = -INFINITY, winner = 0.F;
    sliding.each_input(row, [&](int input, int tap) {
      const Pack<N> value = x.load<T, N>(input, column);
      winner = if_less(best, value, tap_code(tap), winner);
      best = if_less(value, best, best, value);
    });
    y.store<T>(row, column, best);
    if (winners) winners.store<T>(row, column, winner);
  }
};

struct AveragePool {
  Matrix x, y;
  Sliding sliding;
  bool count_padding;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    Pack<N> sum = 0.F;
    sliding.each_input(row, [&](int input, int) { sum = sum + x.load<T, N>(input, column); });
    y.store<T>(row, column,
               sum * (1.F / (count_padding ? sliding.height * sliding.width : sliding.taps_inside(row))));
  }
};

/// Of a max pool if `winners` is present, else of an average pool.
struct PoolGradient {
  Matrix incoming, result, winners;
  Sliding sliding;
  bool count_padding;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    Pack<N> sum = 0.F;
    sliding.each_output(row, [&](int output, int tap) {
      const Pack<N> gradient = incoming.load<T, N>(output, column);
      if (winners) {
        const Pack<N> winner = winners.load<T, N>(output, column), code = tap_code(tap);
        sum = sum + if_less(winner, code, 0.F, if_less(code, winner, 0.F, gradient));
      } else {
        sum = sum + gradient * (1.F / (count_padding ? sliding.height * sliding.width
                                                     : sliding.taps_inside(output)));
      }
    });
    result.store<T>(row, column, sum);
  }
};

/// Lays each window out as a row, so that a convolution becomes a matrix product. A row here is one tap.
struct Unfold {
  Matrix x, taps;
  Sliding sliding;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Pixel tap(row, sliding.height, sliding.width),
        out(tap.image, sliding.out_height, sliding.out_width);
    const int in_y = out.y * sliding.stride - sliding.top + tap.y,
              in_x = out.x * sliding.stride - sliding.left + tap.x;
    const bool inside = in_y >= 0 && in_y < sliding.in_height && in_x >= 0 && in_x < sliding.in_width;
    const int input = (out.image * sliding.in_height + in_y) * sliding.in_width + in_x;
    taps.store<T>(row, column, inside ? x.load<T, N>(input, column) : Pack<N>(0.F));
  }
};

struct UnfoldGradient {
  Matrix taps, result;
  Sliding sliding;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    Pack<N> sum = 0.F;
    sliding.each_output(row, [&](int output, int tap) {
      sum = sum + taps.load<T, N>(output * sliding.height * sliding.width + tap, column);
    });
    result.store<T>(row, column, sum);
  }
};

/// Square patches of a float32 grey image. Each tap gives two channels: grey less `centre`, and 1.
/// Both are 0 outside the image and in spare channels. One column: a call writes a whole row.
struct GreyPatches {
  const float* grey;
  Matrix patches;
  Sliding sliding;
  float centre;
  int channels;  ///< A multiple of 8.

  template <class T, int>
  CONSILIUM_KERNEL void at(int row, int /*column*/) const {
    const Pixel out(row, sliding.out_height, sliding.out_width);
    const int y0 = out.y * sliding.stride - sliding.top, x0 = out.x * sliding.stride - sliding.left;
    const bool inside = y0 >= 0 && x0 >= 0 && y0 + sliding.height <= sliding.in_height &&
                        x0 + sliding.width <= sliding.in_width;
    const int64_t corner = (int64_t{out.image} * sliding.in_height + y0) * sliding.in_width + x0;
    inside ? write<T, true>(row, corner, y0, x0) : write<T, false>(row, corner, y0, x0);
  }

  template <class T, bool Inside>
  CONSILIUM_KERNEL void write(int row, int64_t corner, int y0, int x0) const {
    int dy = 0, dx = 0;
    for (int column = 0; column < channels; column += 8) {
      Pack<8> pairs = 0.F;
      CONSILIUM_UNROLL for (int pair = 0; pair < 4; ++pair) {
        const int y = y0 + dy, x = x0 + dx;
        if (dy < sliding.height &&
            (Inside || (y >= 0 && y < sliding.in_height && x >= 0 && x < sliding.in_width))) {
          pairs.v[2 * pair] = grey[corner + dy * sliding.in_width + dx] - centre;
          pairs.v[2 * pair + 1] = 1;
        }
        if (++dx == sliding.width) dx = 0, ++dy;
      }
      patches.store<T>(row, column, pairs);
    }
  }
};

}  // namespace consilium::trainer::kernels
