#pragma once

#include "base/random.h"
#include "targets/losses.h"
#include "trainer/kernels/pack.h"

namespace consilium::trainer::kernels {

template <int N>
CONSILIUM_KERNEL Pack<N> uniform_pack(Key row, int column) {
  Pack<N> draws = 0.F;
  for (int i = 0; i < N; ++i)
    draws.v[i] = static_cast<int>(Key(row.bits() + column + i).bits() >> 40) * 0x1p-24F;
  return draws;
}

/// Uniform within centre ± bound.
struct RandomFill {
  Matrix to;
  Key key;
  float centre, bound;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    to.store<T>(row, column, (uniform_pack<N>(key.with(row), column) * 2.F - 1.F) * bound + centre);
  }
};

/// Serves both passes, since the mask is drawn again. A row is one image.
struct Dropout {
  Matrix x, y;
  const Step* step;
  uint64_t layer;
  float rate;
  bool whole_rows = false;  ///< One draw decides for all of a row.

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    const Key image = Key(step->key).with(layer).with(step->first_image + row);
    const Pack<N> draws =
        whole_rows ? Pack<N>(uniform_pack<N>(image, 0).v[0]) : uniform_pack<N>(image, column);
    y.store<T>(row, column, if_less(draws, rate, 0.F, x.load<T, N>(row, column) * (1 / (1 - rate))));
  }
};

/// One of targets::Losses, and its gradient. A row is one image; there is one column.
struct Loss {
  const float* logits;
  float* gradient;
  float* totals;  ///< Each row's loss is added to its own total, so the sum has a fixed order.
  const float *packed_targets, *weights;
  const Step* step;
  int loss, width, packed_width;
  targets::LossShape shape;
  const float* image_weights = nullptr;  ///< Null: all are 1.

  template <class, int>
  CONSILIUM_KERNEL void at(int row, int /*column*/) const {
    const float scale = image_weights ? step->loss_scale * image_weights[row] : step->loss_scale;
    const targets::LossRow image{logits + row * width,
                                 gradient + row * width,
                                 packed_targets + row * packed_width,
                                 weights,
                                 width,
                                 shape,
                                 row < step->images ? scale : 0};
    totals[row] += targets::Losses::of(loss, image) * step->all_images;
  }
};

enum class Rule { Adam, AdamW, Adamax, Sgd };
inline constexpr double first_beta = 0.9, second_beta = 0.999;

/// One optimiser pass, which also writes the bfloat16 copy that the next step computes with.
/// T is the gradient's type.
struct Update {
  Matrix values, gradients, first, second, half_copy;
  const Step* step;
  Rule rule;
  float common_decay, momentum;
  /// For each run of this many values, `factors` has one on the rate and one on the decay. Null: all are 1.
  static constexpr int run = 128;
  const float* factors = nullptr;
  int runs_in_a_row = 0;
  const float* norm = nullptr;  ///< Of all gradients, which are scaled down to `longest`. Null: no clipping.
  float longest = 0;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    using P = Pack<N>;
    constexpr float epsilon = 1e-8F, keep_first = first_beta, keep_second = second_beta;
    constexpr float take_first = 1 - first_beta, take_second = 1 - second_beta;
    Step now = *step;
    float weight_decay = common_decay;
    if (factors) {
      const int place = 2 * (row * runs_in_a_row + column / run);
      now.lr *= factors[place];
      weight_decay *= factors[place + 1];
    }
    P value = values.load<float, N>(row, column), gradient = gradients.load<T, N>(row, column);
    if (norm && *norm > longest) gradient = gradient * (longest / (*norm + 1e-6F));
    P mean = first.load<float, N>(row, column);
    if (rule == Rule::AdamW) {
      value = value * (1 - now.lr * weight_decay);
    } else {
      gradient = gradient + value * weight_decay;
    }
    if (rule == Rule::Sgd) {
      mean = mean * momentum + gradient;
      value = value - mean * now.lr;
    } else {
      mean = mean * keep_first + gradient * take_first;
      P size = second.load<float, N>(row, column) * keep_second, divisor;
      if (rule == Rule::Adamax) {
        const P magnitude = if_less(gradient, 0.F, 0.F - gradient, gradient) + epsilon;
        divisor = size = if_less(size, magnitude, magnitude, size);
      } else {
        size = size + gradient * gradient * take_second;
        divisor = root(size * now.second_correction) + epsilon;
      }
      value = value - mean * (now.lr * now.first_correction) / divisor;
      second.store<float>(row, column, size);
    }
    first.store<float>(row, column, mean);
    values.store<float>(row, column, value);
    if (half_copy) half_copy.store<BFloat16>(row, column, value);
  }
};

}  // namespace consilium::trainer::kernels
