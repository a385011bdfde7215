#pragma once

#include "trainer/kernels/windows.h"

/// The transforms of Winograd's F(2 x 2, 3 x 3), which makes a 2 x 2 tile of a convolution from 16 products
/// in place of 36. Transformed values lie in 16 planes, each a matrix with a row for each tile or filter.
namespace consilium::trainer::kernels {

/// Applies `transform(from, to)`, which takes In values to Out, down the columns and then along the rows.
template <int In, int Out, int N, class Load, class Transform, class Store>
CONSILIUM_KERNEL void transform_square(Load&& load, Transform&& transform, Store&& store) {
  Pack<N> half[In][Out], line[In], result[Out];
  CONSILIUM_UNROLL for (int x = 0; x < In; ++x) {
    CONSILIUM_UNROLL for (int y = 0; y < In; ++y) line[y] = load(y, x);
    transform(line, half[x]);
  }
  CONSILIUM_UNROLL for (int y = 0; y < Out; ++y) {
    CONSILIUM_UNROLL for (int x = 0; x < In; ++x) line[x] = half[x][y];
    transform(line, result);
    CONSILIUM_UNROLL for (int x = 0; x < Out; ++x) store(y, x, result[x]);
  }
}

struct Planes {
  Matrix values;
  int rows;
  /// Swaps the first and last index each way, which turns the filter that they meet by half a circle.
  bool turned = false;

  CONSILIUM_KERNEL int row_of(int y, int x, int row) const {
    const auto index = [&](int i) { return turned && i % 3 == 0 ? 3 - i : i; };
    return (index(y) * 4 + index(x)) * rows + row;
  }
};

/// A run of a map's tiles, from number `first` on. Tiles past the last image hold nothing.
struct Tiling {
  int images, height, width, first;

  CONSILIUM_KERNEL Pixel tile(int row) const {
    return {static_cast<unsigned>(first + row), (height + 1U) / 2, (width + 1U) / 2};
  }
  /// The map's row at an offset from a tile's corner, or -1 outside.
  CONSILIUM_KERNEL int row_at(const Pixel& tile, int dy, int dx) const {
    const int y = 2 * tile.y + dy, x = 2 * tile.x + dx;
    const bool inside = tile.image < images && y >= 0 && y < height && x >= 0 && x < width;
    return inside ? (tile.image * height + y) * width + x : -1;
  }
  template <class T, int N>
  CONSILIUM_KERNEL Pack<N> load(const Matrix& map, const Pixel& tile, int dy, int dx, int column) const {
    const int row = row_at(tile, dy, dx);
    return row < 0 ? Pack<N>(0.F) : map.load<T, N>(row, column);
  }
};

struct TileInput {
  Matrix x;
  Planes to;
  Tiling tiling;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Pixel tile = tiling.tile(row);
    transform_square<4, 4, N>(
        [&](int dy, int dx) { return tiling.load<T, N>(x, tile, dy - 1, dx - 1, column); },
        [](const Pack<N>* d, Pack<N>* v) {
          v[0] = d[0] - d[2], v[1] = d[1] + d[2], v[2] = d[2] - d[1], v[3] = d[1] - d[3];
        },
        [&](int i, int j, Pack<N> value) { to.values.store<T>(to.row_of(i, j, row), column, value); });
  }
};

/// Also adds a bias and a residual and applies ReLU, each if asked.
struct TileOutput {
  Planes from;
  Matrix y, residual;
  Tiling tiling;
  const float* bias = nullptr;
  bool relu = false;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Pixel tile = tiling.tile(row);
    transform_square<4, 2, N>(
        [&](int i, int j) { return from.values.load<T, N>(from.row_of(i, j, row), column); },
        [](const Pack<N>* m, Pack<N>* out) { out[0] = m[0] + m[1] + m[2], out[1] = m[1] - m[2] - m[3]; },
        [&](int dy, int dx, Pack<N> value) {
          const int pixel = tiling.row_at(tile, dy, dx);
          if (pixel < 0) return;
          if (bias) value = value + Pack<N>::load(bias + column);
          if (residual) value = value + residual.load<T, N>(pixel, column);
          y.store<T>(pixel, column, relu ? if_less(value, 0.F, 0.F, value) : value);
        });
  }
};

struct TileOutputGradient {
  Matrix gradient;
  Planes to;
  Tiling tiling;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Pixel tile = tiling.tile(row);
    transform_square<2, 4, N>(
        [&](int dy, int dx) { return tiling.load<T, N>(gradient, tile, dy, dx, column); },
        [](const Pack<N>* g, Pack<N>* m) {
          m[0] = g[0], m[1] = g[0] + g[1], m[2] = g[0] - g[1], m[3] = 0.F - g[1];
        },
        [&](int i, int j, Pack<N> value) { to.values.store<T>(to.row_of(i, j, row), column, value); });
  }
};

/// A row is one filter. `weight` has nine rows for each.
struct TileWeight {
  Matrix weight;
  Planes to;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    transform_square<3, 4, N>(
        [&](int y, int x) { return weight.load<T, N>(row * 9 + y * 3 + x, column); },
        [](const Pack<N>* g, Pack<N>* u) {
          u[0] = g[0], u[1] = (g[0] + g[2] + g[1]) * 0.5F, u[2] = (g[0] + g[2] - g[1]) * 0.5F, u[3] = g[2];
        },
        [&](int i, int j, Pack<N> value) { to.values.store<T>(to.row_of(i, j, row), column, value); });
  }
};

/// Adds to the float32 `total`, or starts it. The last run of tiles writes to `result` instead.
struct TileWeightGradient {
  Planes from;
  Matrix total, result;
  bool starts;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    transform_square<4, 3, N>(
        [&](int i, int j) { return from.values.load<T, N>(from.row_of(i, j, row), column); },
        [](const Pack<N>* u, Pack<N>* g) {
          g[0] = u[0] + (u[1] + u[2]) * 0.5F, g[1] = (u[1] - u[2]) * 0.5F, g[2] = u[3] + (u[1] + u[2]) * 0.5F;
        },
        [&](int y, int x, Pack<N> value) {
          const int tap = row * 9 + y * 3 + x;
          if (!starts) value = value + total.load<float, N>(tap, column);
          result ? result.store<T>(tap, column, value) : total.store<float>(tap, column, value);
        });
  }
};

}  // namespace consilium::trainer::kernels
