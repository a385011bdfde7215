#pragma once

/// Compiles a function, with all that it calls, for AVX2 as well, and picks at run time.
#if defined(__x86_64__) && !defined(__clang__)
#define CONSILIUM_WITH_AVX2 __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define CONSILIUM_WITH_AVX2
#endif
