#pragma once

#include "trainer/kernels/activations.h"
#include "trainer/kernels/windows.h"

/// A convolution of each channel on its own, with a square window of 3, 5 or 7 and a stride of 1 or 2.
/// Weights are float32 [taps, channels]. A strip of pixels stays in registers while a line of the window
/// passes it.
namespace consilium::trainer::kernels {

struct DepthwiseShape {
  Sliding sliding;
  int channels;  ///< At least a pack.

  /// Calls `body.operator()<Side, Stride>()`.
  template <class Body>
  CONSILIUM_KERNEL void with_window(Body&& body) const {
    const auto with_side = [&]<int Side>() {
      sliding.stride == 1 ? body.template operator()<Side, 1>() : body.template operator()<Side, 2>();
    };
    sliding.width == 3   ? with_side.template operator()<3>()
    : sliding.width == 5 ? with_side.template operator()<5>()
                         : with_side.template operator()<7>();
  }

  /// The last pack overlaps the one before it where they do not divide the channels.
  template <int N, class Body>
  CONSILIUM_KERNEL void each_pack(Body&& body) const {
    for (int column = 0; column < channels; column += N) body(lesser(column, channels - N));
  }
};

/// `Count` neighbouring pixels from `first` on, which may reach beyond a line of `width`.
template <int Count>
struct Strip {
  int first;
  uint32_t inside;

  CONSILIUM_KERNEL Strip(int first, int width)
      : first(first),
        inside(((1U << lesser(greater(width - first, 0), Count)) - 1) &
               ~0U << lesser(greater(-first, 0), Count)) {}

  /// Calls `visit(number, address)` for those inside the line that starts at the map's row `line`.
  template <class T, class Visit>
  CONSILIUM_KERNEL void each(const Matrix& map, int line, int column, Visit&& visit) const {
    T* address = map.at<T>(line + first, column);
    _Pragma("GCC unroll 32") for (int i = 0; i < Count; ++i, address += map.stride) {
      if (__builtin_expect(inside >> i & 1, 1)) visit(i, address);
    }
  }
};

/// Calls `visit(output, tap)` for each of a strip's `Outputs` whose window has the input of that number.
template <int Side, int Stride, int Outputs, class Visit>
CONSILIUM_KERNEL void each_tap(int input, Visit&& visit) {
  CONSILIUM_UNROLL for (int output = 0; output < Outputs; ++output) {
    const int tap = input - output * Stride;
    if (tap >= 0 && tap < Side) visit(output, tap);
  }
}

/// The usual image sizes give maps whose width is a multiple of it.
inline constexpr int strip_pixels = 7;

/// y = convolution + shift, and then SiLU if asked. A row is one line of y.
struct Depthwise {
  Matrix x, y;
  const float* weight;
  DepthwiseShape shape;
  const float* shift = nullptr;
  bool silu = false;

  template <class T, int N, int Side, int Stride>
  CONSILIUM_KERNEL void line(int row) const {
    using P = Pack<N>;
    const Sliding& s = shape.sliding;
    const int image = row / s.out_height, top = row % s.out_height * Stride - s.top;
    for (int left = 0; left < s.out_width; left += strip_pixels) {
      const Strip<(strip_pixels - 1) * Stride + Side> inputs(left * Stride - s.left, s.in_width);
      const Strip<strip_pixels> outputs(left, s.out_width);
      shape.each_pack<N>([&](int column) {
        P sums[strip_pixels], taps[Side];
        CONSILIUM_UNROLL for (P& sum : sums) sum = shift ? P::load(shift + column) : P(0.F);
        for (int dy = greater(-top, 0); dy < lesser(Side, s.in_height - top); ++dy) {
          CONSILIUM_UNROLL for (int i = 0; i < Side; ++i) taps[i] =
              P::load(weight + (dy * Side + i) * shape.channels + column);
          inputs.template each<T>(x, (image * s.in_height + top + dy) * s.in_width, column,
                                  [&](int i, T* from) {
                                    const P value = P::load(from);
                                    each_tap<Side, Stride, strip_pixels>(
                                        i, [&](int o, int tap) { sums[o] = sums[o] + value * taps[tap]; });
                                  });
        }
        if (silu) {
          CONSILIUM_UNROLL for (P& sum : sums) sum = activate<T>(Activation::silu, sum);
        }
        outputs.each<T>(y, row * s.out_width, column, [&](int o, T* to) { sums[o].store(to); });
      });
    }
  }

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row) const {
    shape.with_window([&]<int Side, int Stride>() { line<T, N, Side, Stride>(row); });
  }
};

/// A row is one line of `result`.
struct DepthwiseInputGradient {
  Matrix incoming, result;
  const float* weight;
  DepthwiseShape shape;

  template <class T, int N, int Side, int Stride>
  CONSILIUM_KERNEL void line(int row) const {
    using P = Pack<N>;
    constexpr int pixels = strip_pixels * Stride, reach = (Side - 1) / Stride;
    const Sliding& s = shape.sliding;
    const int image = row / s.in_height, y = row % s.in_height + s.top;
    // Strips start where a window does, so that each place in them always meets the same taps.
    for (int left = s.left / Stride * Stride; left < s.left + s.in_width; left += pixels) {
      const Strip<pixels> inputs(left - s.left, s.in_width);
      const Strip<strip_pixels + reach> outputs(left / Stride - reach, s.out_width);
      shape.each_pack<N>([&](int column) {
        P sums[pixels], taps[Side];
        _Pragma("GCC unroll 16") for (P& sum : sums) sum = 0.F;
        for (int out = lesser(y / Stride, s.out_height - 1); out >= 0 && y - out * Stride < Side; --out) {
          CONSILIUM_UNROLL for (int i = 0; i < Side; ++i) taps[i] =
              P::load(weight + ((y - out * Stride) * Side + i) * shape.channels + column);
          outputs.template each<T>(incoming, (image * s.out_height + out) * s.out_width, column,
                                   [&](int o, T* from) {
                                     const P gradient = P::load(from);
                                     CONSILIUM_UNROLL for (int tap = 0; tap < Side; ++tap) {
                                       const int i = (o - reach) * Stride + tap;
                                       if (i >= 0 && i < pixels) sums[i] = sums[i] + gradient * taps[tap];
                                     }
                                   });
        }
        inputs.template each<T>(result, row * s.in_width, column, [&](int i, T* to) { sums[i].store(to); });
      });
    }
  }

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row) const {
    shape.with_window([&]<int Side, int Stride>() { line<T, N, Side, Stride>(row); });
  }
};

/// A row is a slab of `slab_lines` lines of `incoming`, and gives its own [taps, channels] of `partial`.
struct DepthwiseWeightGradient {
  Matrix x, incoming;
  float* partial;
  DepthwiseShape shape;
  int lines, slab_lines;

  template <class T, int N, int Side, int Stride>
  CONSILIUM_KERNEL void window_line(int row, int dy, int column) const {
    using P = Pack<N>;
    const Sliding& s = shape.sliding;
    // Two sums for each tap, so that a product need not wait for the one before.
    P sums[2][Side];
    CONSILIUM_UNROLL for (int tap = 0; tap < Side; ++tap) sums[0][tap] = sums[1][tap] = 0.F;
    const int begin = row * slab_lines, end = lesser(begin + slab_lines, lines);
    for (int left = 0; left < s.out_width; left += strip_pixels) {
      const Strip<(strip_pixels - 1) * Stride + Side> inputs(left * Stride - s.left, s.in_width);
      const Strip<strip_pixels> outputs(left, s.out_width);
      for (int line = begin, image = begin / s.out_height, out = begin % s.out_height; line < end; ++line) {
        const int y = out * Stride - s.top + dy, from_line = (image * s.in_height + y) * s.in_width;
        if (++out == s.out_height) out = 0, ++image;
        if (y < 0 || y >= s.in_height) continue;
        P gradients[strip_pixels];
        CONSILIUM_UNROLL for (P& gradient : gradients) gradient = 0.F;
        outputs.each<T>(incoming, line * s.out_width, column,
                        [&](int o, T* from) { gradients[o] = P::load(from); });
        inputs.template each<T>(x, from_line, column, [&](int i, T* from) {
          const P value = P::load(from);
          each_tap<Side, Stride, strip_pixels>(
              i, [&](int o, int tap) { sums[o % 2][tap] = sums[o % 2][tap] + value * gradients[o]; });
        });
      }
    }
    float* const to = partial + (int64_t{row} * Side + dy) * Side * shape.channels + column;
    CONSILIUM_UNROLL for (int tap = 0; tap < Side; ++tap) {
      (sums[0][tap] + sums[1][tap]).store(to + tap * shape.channels);
    }
  }

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row) const {
    shape.with_window([&]<int Side, int Stride>() {
      shape.each_pack<N>([&](int column) {
        for (int dy = 0; dy < Side; ++dy) window_line<T, N, Side, Stride>(row, dy, column);
      });
    });
  }
};

}  // namespace consilium::trainer::kernels
