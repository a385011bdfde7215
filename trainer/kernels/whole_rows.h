#pragma once

#include "trainer/kernels/windows.h"

/// Layer norm and the gate of a squeeze-and-excitation. Their channels are a multiple of any pack.
namespace consilium::trainer::kernels {

inline constexpr int widest_pack = 16;

template <int N>
CONSILIUM_KERNEL float sum_of_lanes(Pack<N> all) {
  if constexpr (N == 2) {
    return all.v[0] + all.v[1];
  } else {
    Pack<N / 2> low, high;
    __builtin_memcpy(&low.v, &all.v, sizeof low.v);
    __builtin_memcpy(&high.v, reinterpret_cast<const char*>(&all.v) + sizeof low.v, sizeof high.v);
    return sum_of_lanes(low + high);
  }
}

/// A row is a few of a map's pixels, whose sums are under way together.
struct NormalisedRows {
  static constexpr int together = 4;

  Matrix x;
  int pixels, channels;
  float epsilon;

  /// Calls `visit(i, pixel)`. The map's last pixel stands for any beyond it.
  template <class Visit>
  CONSILIUM_KERNEL void each_pixel(int row, Visit&& visit) const {
    CONSILIUM_UNROLL for (int i = 0; i < together; ++i) visit(i, lesser(row * together + i, pixels - 1));
  }

  /// Each pixel's mean of `term(i, pixel, column)`.
  template <int N, class Term>
  CONSILIUM_KERNEL void means(int row, float* to, Term&& term) const {
    Pack<N> sums[together] = {0.F, 0.F, 0.F, 0.F};
    for (int column = 0; column < channels; column += N)
      each_pixel(row, [&](int i, int pixel) { sums[i] = sums[i] + term(i, pixel, column); });
    each_pixel(row, [&](int i, int) { to[i] = sum_of_lanes(sums[i]) * (1.F / channels); });
  }

  template <class T, int N>
  CONSILIUM_KERNEL void moments(int row, float* mean, float* inverse_deviation) const {
    means<N>(row, mean, [&](int, int pixel, int column) { return x.load<T, N>(pixel, column); });
    means<N>(row, inverse_deviation, [&](int i, int pixel, int column) {
      const Pack<N> centred = x.load<T, N>(pixel, column) - mean[i];
      return centred * centred;
    });
    each_pixel(
        row, [&](int i, int) { inverse_deviation[i] = 1 / __builtin_sqrtf(inverse_deviation[i] + epsilon); });
  }
};

struct LayerNorm {
  NormalisedRows in;
  Matrix y;
  const float *weight, *bias;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row) const {
    float mean[NormalisedRows::together], inverse[NormalisedRows::together];
    in.moments<T, N>(row, mean, inverse);
    for (int column = 0; column < in.channels; column += N) {
      const Pack<N> scale = Pack<N>::load(weight + column), shift = Pack<N>::load(bias + column);
      in.each_pixel(row, [&](int i, int pixel) {
        y.store<T>(pixel, column, (in.x.load<T, N>(pixel, column) - mean[i]) * inverse[i] * scale + shift);
      });
    }
  }
};

/// A row is a slab of pixels. It adds the weight's and the bias's gradients to its [2, channels] of
/// `partial`.
struct LayerNormGradient {
  static constexpr int slab = 256;

  NormalisedRows in;
  Matrix incoming, result;
  const float* weight;
  float* partial;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row) const {
    using P = Pack<N>;
    constexpr int together = NormalisedRows::together;
    float* const sums = partial + int64_t{row} * 2 * in.channels;
    for (int part = row * slab / together; part * together < lesser((row + 1) * slab, in.pixels); ++part) {
      float mean[together], inverse[together], offset[together], slope[together];
      in.moments<T, N>(part, mean, inverse);
      const auto normal = [&](int i, int pixel, int column) {
        return (in.x.load<T, N>(pixel, column) - mean[i]) * inverse[i];
      };
      const auto weighted = [&](int, int pixel, int column) {
        return incoming.load<T, N>(pixel, column) * P::load(weight + column);
      };
      in.means<N>(part, offset, weighted);
      in.means<N>(part, slope, [&](int i, int pixel, int column) {
        return weighted(i, pixel, column) * normal(i, pixel, column);
      });
      for (int column = 0; column < in.channels; column += N) {
        P of_weight = P::load(sums + column), of_bias = P::load(sums + in.channels + column);
        in.each_pixel(part, [&](int i, int pixel) {
          if (pixel != part * together + i) return;
          const P gradient = incoming.load<T, N>(pixel, column), value = normal(i, pixel, column);
          of_weight = of_weight + gradient * value;
          of_bias = of_bias + gradient;
          result.store<T>(pixel, column,
                          (weighted(i, pixel, column) - offset[i] - value * slope[i]) * inverse[i]);
        });
        of_weight.store(sums + column);
        of_bias.store(sums + in.channels + column);
      }
    }
  }
};

/// y = x * shares, which are [images, channels]. A row is one image. With `other`, the sums of x * other over
/// the pixels are added to `sums`, which has the shares' shape.
struct Gate {
  Matrix x, y;
  const float* shares;
  int pixels, channels;
  Matrix other;
  float* sums = nullptr;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row) const {
    constexpr int together = 4;
    const int end = (row + 1) * pixels;
    for (int first = row * pixels; first < end; first += together) {
      for (int column = 0; column < channels; column += N) {
        const int place = row * channels + column;
        const Pack<N> share = Pack<N>::load(shares + place);
        Pack<N> sum = 0.F;
        CONSILIUM_UNROLL for (int i = 0; i < together; ++i) {
          if (first + i >= end) break;
          const Pack<N> value = x.load<T, N>(first + i, column);
          if (other) sum = sum + value * other.load<T, N>(first + i, column);
          y.store<T>(first + i, column, value * share);
        }
        if (other) (sum + Pack<N>::load(sums + place)).store(sums + place);
      }
    }
  }
};

}  // namespace consilium::trainer::kernels
