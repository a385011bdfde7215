#pragma once

#include "trainer/engine/convolution.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// A frozen stage's batch norm or bias, and its gain, as a scale and a shift for each channel.
struct FixedAffine {
  at::Tensor scale, shift;
};
FixedAffine fixed_affine(const network::Graph& graph, const Stage& stage, const Weights& weights,
                         const Device& device);

/// A frozen stage that has weights. Its batch norm is folded into them, they are packed once, and the library
/// applies bias, residual and ReLU as it writes the result.
class FusedConvolution {
 public:
  /// Always takes `images` at a time. `lasting` says that it will see enough of them to pay for planning.
  FusedConvolution(const network::Graph& graph, const Stage& stage, const Weights& weights,
                   const Device& device, int64_t images, bool lasting);

  /// The result may take the residual's memory if that is `spare`.
  at::Tensor operator()(const at::Tensor& x, const at::Tensor& residual, bool spare) const;

 private:
  enum class Method { Separate, OneDnn, CuDnn };

  at::Tensor one_dnn(const at::Tensor& x, const at::Tensor& residual, bool spare) const;
  at::Tensor cu_dnn(const at::Tensor& x, const at::Tensor& residual) const;

  Convolution convolution_;
  bool relu_;
  bool bare_;  ///< Whether nothing follows the convolution.
  Method method_ = Method::Separate;
  at::Tensor weight_, bias_;
};

}  // namespace consilium::trainer
