#pragma once

#include "trainer/kernels/activations.h"

/// What follows a convolution, in one pass each way: batch norm or bias, a residual, an activation.
/// Matrix are pixels and columns are channels.
namespace consilium::trainer::kernels {

/// y = relu(activation(x * scale + shift) * gain + residual), each part optional.
struct Affine {
  Matrix x, y, residual;
  const float *scale = nullptr, *shift = nullptr;
  float gain = 1;
  bool relu = false;
  /// If given, a batch's padding comes out as zeros. Statistics that leave it out could scale it without
  /// bound.
  const Step* step = nullptr;
  int pixels = 0;
  Activation activation = Activation::none;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    Pack<N> value = x.load<T, N>(row, column);
    if (scale) {
      value = value * Pack<N>::load(scale + column) + Pack<N>::load(shift + column);
    } else if (shift) {
      value = value + Pack<N>::load(shift + column);
    }
    value = activate<T>(activation, value) * gain;
    if (residual) value = value + residual.load<T, N>(row, column);
    if (step && row >= step->images * pixels) value = 0.F;
    // Written so that a NaN passes, and divergence shows in the loss.
    y.store<T>(row, column, relu ? if_less(value, 0.F, 0.F, value) : value);
  }
};

/// Changes the storage type, and may scale each row.
struct Convert {
  Matrix from, to;
  bool from_half = false, to_half = false;
  const float* row_scale = nullptr;

  template <class, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    Pack<N> value = from_half ? from.load<BFloat16, N>(row, column) : from.load<float, N>(row, column);
    if (row_scale) value = value * row_scale[row];
    to_half ? to.store<BFloat16>(row, column, value) : to.store<float>(row, column, value);
  }
};

struct Norm {
  const float *weight = nullptr, *bias = nullptr;
  float *running_mean = nullptr, *running_variance = nullptr;
  float epsilon = 0, momentum = 0;
};

/// Batch norm on its running statistics, as a scale and a shift. Absent parts change nothing. One row.
struct FixedNorm {
  Norm norm;
  float gain;
  float *scale, *shift;
  const float* layer_scale = nullptr;

  template <class, int N>
  CONSILIUM_KERNEL void at(int /*row*/, int column) const {
    using P = Pack<N>;
    P factor = 1.F, offset = norm.bias ? P::load(norm.bias + column) : P(0.F);
    if (norm.weight) {
      factor = P::load(norm.weight + column) / root(P::load(norm.running_variance + column) + norm.epsilon);
      offset = offset - P::load(norm.running_mean + column) * factor;
    }
    const P last = layer_scale ? P::load(layer_scale + column) * gain : P(gain);
    (factor * last).store(scale + column);
    (offset * last).store(shift + column);
  }
};

/// What a batch norm keeps for each channel between its passes.
struct Moments {
  float *scale = nullptr, *shift = nullptr, *mean = nullptr, *inverse_deviation = nullptr;
  float *slope = nullptr, *offset = nullptr;  ///< The input's gradient is scale * g + slope * x + offset.
};

/// Batch statistics. Sums are taken about the running mean, which keeps the variance accurate in one pass.
struct BatchMoments {
  Matrix x;
  Norm norm;
  Moments moments;
  const Step* step;
  int pixels;

  template <class T, int N>
  CONSILIUM_KERNEL void add(int row, int column, Pack<N>& sum, Pack<N>& squares) const {
    x.fetch_ahead<T>(row, column);
    const Pack<N> value = x.load<T, N>(row, column) - Pack<N>::load(norm.running_mean + column);
    const Pack<N> centred = row < step->images * pixels ? value : Pack<N>(0.F);
    sum = sum + centred;
    squares = squares + centred * centred;
  }

  CONSILIUM_KERNEL void finish(int column, float sum, float squares) const {
    const float count = static_cast<float>(step->all_images) * pixels, drift = sum / count;
    const float spread = squares / count - drift * drift, variance = spread < 0 ? 0 : spread;
    const float mean = norm.running_mean[column] + drift, inverse = 1 / sqrtf(variance + norm.epsilon);
    moments.mean[column] = mean;
    moments.inverse_deviation[column] = inverse;
    moments.scale[column] = norm.weight[column] * inverse;
    moments.shift[column] = norm.bias[column] - mean * norm.weight[column] * inverse;
    if (count < 2) return;
    norm.running_mean[column] += norm.momentum * drift;
    norm.running_variance[column] +=
        norm.momentum * (variance * count / (count - 1) - norm.running_variance[column]);
  }
};

/// The gradient at an Affine's output, in up to two terms, taken back through its ReLU or activation.
struct Incoming {
  Matrix first, second;
  /// ReLU passed where this is positive: the output, or the input under `scale` and `shift`, which the
  /// backward pass reads anyway.
  Matrix gate;
  const float *scale = nullptr, *shift = nullptr;
  Activation activation = Activation::none;  ///< In place of ReLU. Then `gate` is the input.

  template <class T, int N>
  CONSILIUM_KERNEL Pack<N> load(int row, int column) const {
    Pack<N> gradient = first.load<T, N>(row, column);
    if (second) gradient = gradient + second.load<T, N>(row, column);
    if (!gate) return gradient;
    Pack<N> value = gate.load<T, N>(row, column);
    if (scale) {
      value = value * Pack<N>::load(scale + column) + Pack<N>::load(shift + column);
    } else if (shift) {
      value = value + Pack<N>::load(shift + column);
    }
    if (activation != Activation::none) return gradient * slope<T>(activation, value);
    return if_less(0.F, value, gradient, 0.F);
  }
};

/// The gradients of a bias, or of a batch norm's weight and bias if `x` is present.
struct AffineSums {
  Incoming incoming;
  Matrix x, kept;  ///< `kept` receives the incoming gradient.
  Moments moments;
  float *weight_gradient, *bias_gradient;
  float gain;
  const Step* step;
  int pixels;
  /// If given, the weight is a layer scale after this bias, and the moments' mean is zero.
  const float* scaled_bias = nullptr;

  template <class T, int N>
  CONSILIUM_KERNEL void add(int row, int column, Pack<N>& sum, Pack<N>& product) const {
    incoming.first.fetch_ahead<T>(row, column);
    incoming.second.fetch_ahead<T>(row, column);
    incoming.gate.fetch_ahead<T>(row, column);
    x.fetch_ahead<T>(row, column);
    kept.fetch_ahead<T>(row, column);
    const Pack<N> gradient = incoming.load<T, N>(row, column);
    if (x) product = product + gradient * (x.load<T, N>(row, column) - Pack<N>::load(moments.mean + column));
    sum = sum + gradient;
    if (kept) kept.store<T>(row, column, gradient);
  }

  CONSILIUM_KERNEL void finish(int column, float sum, float product) const {
    if (scaled_bias) {
      bias_gradient[column] = gain * sum * moments.scale[column];
      weight_gradient[column] = gain * (product + sum * scaled_bias[column]);
      return;
    }
    bias_gradient[column] = gain * sum;
    if (!x) return;
    const float count = static_cast<float>(step->all_images) * pixels;
    const float inverse = moments.inverse_deviation[column], scale = moments.scale[column];
    weight_gradient[column] = gain * product * inverse;
    moments.slope[column] = -scale * inverse * inverse * product / count;
    moments.offset[column] = -scale * sum / count - moments.slope[column] * moments.mean[column];
  }
};

/// The gradient at an Affine's input, plus `earlier`. With `x` it includes the batch statistics' part.
struct AffineGradient {
  Incoming incoming;
  Matrix result, earlier, x;
  Moments moments;
  float gain = 1;
  const Step* step = nullptr;
  int pixels = 0;

  template <class T, int N>
  CONSILIUM_KERNEL void at(int row, int column) const {
    using P = Pack<N>;
    P gradient = incoming.load<T, N>(row, column);
    if (moments.scale) gradient = gradient * P::load(moments.scale + column);
    if (x) {
      gradient = gradient + x.load<T, N>(row, column) * P::load(moments.slope + column) +
                 P::load(moments.offset + column);
      if (row >= step->images * pixels) gradient = 0.F;
    }
    gradient = gradient * gain;
    result.store<T>(row, column, earlier ? gradient + earlier.load<T, N>(row, column) : gradient);
  }
};

}  // namespace consilium::trainer::kernels
