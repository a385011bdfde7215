#include "trainer/classical/dot_products.h"

namespace consilium::trainer {
namespace {

using Left = std::array<const uint8_t*, dot_tile>;
using Right = std::array<const int8_t*, dot_tile>;
using Sums = std::array<int32_t, dot_tile * dot_tile>;

[[gnu::always_inline]] inline Sums plain(const Left& left, const Right& right, size_t length) {
  Sums sums{};
  for (size_t k = 0; k < length; ++k)
    for (size_t i = 0; i < dot_tile; ++i)
      for (size_t j = 0; j < dot_tile; ++j) sums[i * dot_tile + j] += left[i][k] * right[j][k];
  return sums;
}

#ifdef __x86_64__
[[gnu::target("avx512f,avx512bw,avx512vl,avx512vnni")]] Sums with_vnni(const Left& left, const Right& right,
                                                                       size_t length) {
  return plain(left, right, length);
}

[[gnu::target("avx2")]] Sums with_avx2(const Left& left, const Right& right, size_t length) {
  return plain(left, right, length);
}
#endif

}  // namespace

Sums dot_products(const Left& left, const Right& right, size_t length) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni")) return with_vnni(left, right, length);
  if (__builtin_cpu_supports("avx2")) return with_avx2(left, right, length);
#endif
  return plain(left, right, length);
}

}  // namespace consilium::trainer
