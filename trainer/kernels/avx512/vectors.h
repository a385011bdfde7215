#pragma once

// GCC's own headers start many results from a register that they leave undefined on purpose.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "trainer/kernels/products.h"
#include "trainer/kernels/windows.h"

/// For this folder only. Its files use nothing of the standard library, since the linker could give their
/// AVX-512 copy of a template to any caller.
namespace consilium::trainer::kernels::products {

using Floats = Pack<16>;

/// The first `count` lanes, for any count.
CONSILIUM_KERNEL __mmask16 first_lanes(int count) { return (1U << lesser(greater(count, 0), 16)) - 1; }

/// Calls `visit(first column, vectors, words)` for each panel. Their widths differ by one vector at most.
template <class Visit>
CONSILIUM_KERNEL void each_panel(const Panels& panels, Visit&& visit) {
  const int vectors = padded(panels.columns) / 16, count = (vectors + 3) / 4;
  for (int panel = 0; panel < count; ++panel) {
    const int first = panel * vectors / count;
    visit(16 * first, (panel + 1) * vectors / count - first,
          panels.data + int64_t{16} * first * panels.words);
  }
}

}  // namespace consilium::trainer::kernels::products
