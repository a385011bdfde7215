#pragma once

#include "trainer/kernels/pack.h"

/// Smooth activations and their slopes. T is the type in which the result will be stored: for float32 they
/// are exact to about 2e-7, and for bfloat16 to about 2e-4, a twentieth of its rounding.
namespace consilium::trainer::kernels {

enum class Activation { none, gelu, silu };

inline constexpr float log2_e = 1.44269504F;

template <class T, int N>
CONSILIUM_KERNEL Pack<N> power_of_two(Pack<N> x) {
#ifdef __CUDACC__
  CONSILIUM_UNROLL for (int i = 0; i < N; ++i) x.v[i] = exp2f(x.v[i]);
  return x;
#else
  using P = Pack<N>;
#ifdef __AVX512BF16__
  if constexpr (N == 16 && sizeof(T) == 2) {
    const P rest{_mm512_maskz_reduce_ps(0xffff, x.v, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC), 0};
    const P power = ((rest * 0.07706704F + 0.227645F) * rest + 0.69511679F) * rest + 1.F;
    return {_mm512_maskz_scalef_ps(0xffff, power.v, x.v), 0};
  }
#endif
  x = if_less(x, -125.F, -125.F, if_less(125.F, x, 125.F, x));
  // Adding this leaves the nearest whole number in the lowest bits.
  constexpr float rounder = 0x1.8p23F;
  const P shifted = x + rounder, rest = (x - (shifted - rounder)) * (1 / log2_e);
  const P higher = ((rest * (1.F / 720) + 1.F / 120) * rest + 1.F / 24) * rest + 1.F / 6;
  const P power = ((higher * rest + 0.5F) * rest + 1.F) * rest + 1.F;
  const auto exponent = (__builtin_bit_cast(typename P::Words, shifted.v) + 127) << 23;
  return power * P(__builtin_bit_cast(typename P::Floats, exponent), 0);
#endif
}

/// 1 / (1 + 2^x).
template <class T, int N>
CONSILIUM_KERNEL Pack<N> logistic(Pack<N> x) {
  const Pack<N> sum = power_of_two<T>(x) + 1.F;
#if defined(__AVX512BF16__) && !defined(__CUDACC__)
  if constexpr (N == 16 && sizeof(T) == 2) return {_mm512_maskz_rcp14_ps(0xffff, sum.v), 0};
#endif
  return Pack<N>(1.F) / sum;
}

/// A distribution function and its density. GELU is x times the normal one, and SiLU x times the logistic
/// one.
template <int N>
struct Distribution {
  Pack<N> below, density;
};

template <class T, int N>
CONSILIUM_KERNEL Distribution<N> logistic_distribution(Pack<N> x) {
  const Pack<N> below = logistic<T>(x * -log2_e);
  return {below, below - below * below};
}

template <class T, int N>
CONSILIUM_KERNEL Distribution<N> normal_distribution(Pack<N> x) {
  using P = Pack<N>;
  if constexpr (sizeof(T) == 2) {
    // The logistic function of an odd polynomial, which rises up to the limit put on the square.
    constexpr float a = 1.59501577F, b = 7.40112922e-2F, c = -7.0303358e-4F;
    const P square = if_less(x * x, 50.F, x * x, 50.F);
    const P below = logistic<T>(((square * (-log2_e * c) + -log2_e * b) * square + -log2_e * a) * x);
    return {below, (below - below * below) * ((square * (5 * c) + 3 * b) * square + a)};
  } else {
    // Abramowitz and Stegun, 26.2.17.
    const P density = power_of_two<T>(x * x * (-0.5F * log2_e)) * 0.39894228F;
    const P t = P(1.F) / (if_less(x, 0.F, 0.F - x, x) * 0.2316419F + 1.F);
    const P tail =
        ((((t * 1.330274429F - 1.821255978F) * t + 1.781477937F) * t - 0.356563782F) * t + 0.31938153F) * t *
        density;
    return {if_less(x, 0.F, tail, 1.F - tail), density};
  }
}

template <class T, int N>
CONSILIUM_KERNEL Distribution<N> distribution(Activation kind, Pack<N> x) {
  return kind == Activation::gelu ? normal_distribution<T>(x) : logistic_distribution<T>(x);
}

template <class T, int N>
CONSILIUM_KERNEL Pack<N> activate(Activation kind, Pack<N> x) {
  if (kind == Activation::none) return x;
  return x * distribution<T>(kind, x).below;
}

/// `kind` is not none.
template <class T, int N>
CONSILIUM_KERNEL Pack<N> slope(Activation kind, Pack<N> x) {
  const Distribution<N> at = distribution<T>(kind, x);
  return at.below + x * at.density;
}

}  // namespace consilium::trainer::kernels
