#pragma once

#include <cmath>
#include <cstdint>

#ifdef __AVX512BF16__
#include <immintrin.h>
#endif
#ifdef __CUDACC__
#include <cuda_bf16.h>
#define CONSILIUM_KERNEL __device__ __forceinline__
#define CONSILIUM_UNROLL _Pragma("unroll")
#else
// Never out of line: the linker could otherwise give AVX-512 code to a caller built for AVX2.
#define CONSILIUM_KERNEL inline __attribute__((always_inline))
#define CONSILIUM_UNROLL _Pragma("GCC unroll 8")
#endif

/// Each kernel is written once, on packs of N neighbouring columns. A pack is a vector register on a CPU and
/// one thread's share on a GPU. Arithmetic is float32 whatever the storage.
namespace consilium::trainer::kernels {

struct BFloat16 {
  uint16_t bits;
};

#ifdef __CUDACC__

template <class T, int N>
struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Lanes {
  T lane[N];
};

#define CONSILIUM_EACH_LANE(formula)                                  \
  Pack result;                                                        \
  CONSILIUM_UNROLL for (int i = 0; i < N; ++i) result.v[i] = formula; \
  return result

template <int N>
struct Pack {
  float v[N];

  Pack() = default;
  CONSILIUM_KERNEL Pack(float value) {
    for (float& lane : v) lane = value;
  }

  friend CONSILIUM_KERNEL Pack operator+(Pack a, Pack b) { CONSILIUM_EACH_LANE(a.v[i] + b.v[i]); }
  friend CONSILIUM_KERNEL Pack operator-(Pack a, Pack b) { CONSILIUM_EACH_LANE(a.v[i] - b.v[i]); }
  friend CONSILIUM_KERNEL Pack operator*(Pack a, Pack b) { CONSILIUM_EACH_LANE(a.v[i] * b.v[i]); }
  friend CONSILIUM_KERNEL Pack operator/(Pack a, Pack b) { CONSILIUM_EACH_LANE(a.v[i] / b.v[i]); }
  friend CONSILIUM_KERNEL Pack root(Pack a) { CONSILIUM_EACH_LANE(sqrtf(a.v[i])); }
  friend CONSILIUM_KERNEL Pack if_less(Pack a, Pack b, Pack yes, Pack no) {
    CONSILIUM_EACH_LANE(a.v[i] < b.v[i] ? yes.v[i] : no.v[i]);
  }

  template <class T>
  static CONSILIUM_KERNEL Pack load(const T* from) {
    const auto stored = *reinterpret_cast<const Lanes<T, N>*>(from);
    CONSILIUM_EACH_LANE(widen(stored.lane[i]));
  }
  template <class T>
  CONSILIUM_KERNEL void store(T* to) const {
    Lanes<T, N> stored;
#pragma unroll
    for (int i = 0; i < N; ++i) narrow(v[i], stored.lane[i]);
    *reinterpret_cast<Lanes<T, N>*>(to) = stored;
  }

 private:
  static CONSILIUM_KERNEL float widen(float value) { return value; }
  static CONSILIUM_KERNEL float widen(BFloat16 value) { return __uint_as_float(uint32_t{value.bits} << 16); }
  static CONSILIUM_KERNEL void narrow(float value, float& to) { to = value; }
  static CONSILIUM_KERNEL void narrow(float value, BFloat16& to) {
    to.bits = __bfloat16_as_ushort(__float2bfloat16_rn(value));
  }
};

#else

template <class T, int N>
struct Vector {
  typedef T Type __attribute__((vector_size(sizeof(T) * N), aligned(sizeof(T)), may_alias));
};

template <int N>
struct Pack {
  using Floats = typename Vector<float, N>::Type;
  using Words = typename Vector<uint32_t, N>::Type;
  using Halves = typename Vector<uint16_t, N>::Type;
  Floats v;

  Pack() = default;
  CONSILIUM_KERNEL Pack(float value) : v(value - Floats{}) {}
  CONSILIUM_KERNEL Pack(Floats lanes, int /*tag*/) : v(lanes) {}

  friend CONSILIUM_KERNEL Pack operator+(Pack a, Pack b) { return {a.v + b.v, 0}; }
  friend CONSILIUM_KERNEL Pack operator-(Pack a, Pack b) { return {a.v - b.v, 0}; }
  friend CONSILIUM_KERNEL Pack operator*(Pack a, Pack b) { return {a.v * b.v, 0}; }
  friend CONSILIUM_KERNEL Pack operator/(Pack a, Pack b) { return {a.v / b.v, 0}; }
  friend CONSILIUM_KERNEL Pack root(Pack a) {
    float lanes[N];
    a.store(lanes);
    for (int i = 0; i < N; ++i) lanes[i] = __builtin_sqrtf(lanes[i]);
    return load(lanes);
  }
  friend CONSILIUM_KERNEL Pack if_less(Pack a, Pack b, Pack yes, Pack no) {
    return {a.v < b.v ? yes.v : no.v, 0};
  }

  static CONSILIUM_KERNEL Pack load(const float* from) {
    Pack pack;
    __builtin_memcpy(&pack.v, from, sizeof(float) * N);
    return pack;
  }
  static CONSILIUM_KERNEL Pack load(const BFloat16* from) {
#ifdef __AVX512BF16__
    // GCC would widen the halves in two parts and join them.
    if constexpr (N == 16) {
      const auto words = _mm512_maskz_cvtepu16_epi32(0xffff, _mm256_loadu_epi16(from));
      return {__builtin_bit_cast(Floats, __builtin_bit_cast(Words, words) << 16), 0};
    }
#endif
    Halves halves;
    __builtin_memcpy(&halves, from, sizeof halves);
    return {__builtin_bit_cast(Floats, __builtin_convertvector(halves, Words) << 16), 0};
  }
  CONSILIUM_KERNEL void store(float* to) const { __builtin_memcpy(to, &v, sizeof(float) * N); }
  CONSILIUM_KERNEL void store(BFloat16* to) const {
#ifdef __AVX512BF16__
    if constexpr (N == 16) {
      const auto rounded = _mm512_cvtneps_pbh(v);
      __builtin_memcpy(to, &rounded, sizeof rounded);
      return;
    } else if constexpr (N == 8) {
      const auto rounded = _mm256_cvtneps_pbh(v);
      __builtin_memcpy(to, &rounded, sizeof rounded);
      return;
    }
#endif
    const Words words = __builtin_bit_cast(Words, v);
    const Halves nearest_even = __builtin_convertvector((words + 0x7fff + ((words >> 16) & 1)) >> 16, Halves);
    __builtin_memcpy(to, &nearest_even, sizeof nearest_even);
  }
};

#endif

/// A matrix whose rows may lie apart. Kernels treat one without data as absent.
struct Matrix {
  void* data = nullptr;
  int64_t stride = 0;

  CONSILIUM_KERNEL explicit operator bool() const { return data != nullptr; }
  template <class T>
  CONSILIUM_KERNEL T* at(int row, int column) const {
    return static_cast<T*>(data) + row * stride + column;
  }
  template <class T, int N>
  CONSILIUM_KERNEL Pack<N> load(int row, int column) const {
    return Pack<N>::load(at<T>(row, column));
  }
  /// For sums, which go down a few rows at a time. A CPU does not foresee that.
  template <class T>
  CONSILIUM_KERNEL void fetch_ahead([[maybe_unused]] int row, [[maybe_unused]] int column) const {
#ifndef __CUDACC__
    if (data) __builtin_prefetch(at<T>(row + 4, column + 1024));
#endif
  }
  template <class T, int N>
  CONSILIUM_KERNEL void store(int row, int column, Pack<N> value) const {
    value.store(at<T>(row, column));
  }
};

/// What changes from one training step to the next. It lives on the device, so one CUDA graph serves all
/// steps.
struct Step {
  int images = 0;        ///< On this replica. Further rows of a batch are padding.
  int all_images = 0;    ///< Over all replicas.
  int first_image = 0;   ///< Where this replica's share starts in the whole batch.
  float loss_scale = 1;  ///< One over the whole batch's total class weight.
  float lr = 0;
  float first_correction = 1, second_correction = 1;  ///< One over Adam's (1 - beta^t).
  uint64_t key = 0;                                   ///< Names the step in dropout's draws.
};

}  // namespace consilium::trainer::kernels
