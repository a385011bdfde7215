#pragma once

#include "trainer/engine/convolution.h"
#include "trainer/engine/products.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// A frozen stage's batch norm or bias, its layer scale and its gain, as a scale and a shift for each
/// channel.
struct FixedAffine {
  at::Tensor scale, shift;
};
FixedAffine fixed_affine(const network::Graph& graph, const Stage& stage, const Weights& weights,
                         const Device& device);

/// A frozen stage that has weights. Its batch norm is folded into them, they are packed once, and bias,
/// residual and activation are applied as the result is written.
class FusedConvolution {
 public:
  /// Always takes `images` at a time. `lasting` says that it will see enough of them to pay for planning.
  FusedConvolution(const network::Graph& graph, const Stage& stage, const Weights& weights,
                   const Device& device, int64_t images, bool lasting, bool int8);

  /// The result may take the residual's memory if that is `spare`.
  at::Tensor operator()(const at::Tensor& x, const at::Tensor& residual, bool spare) const;

 private:
  enum class Method { Separate, Packed, Winograd, Depthwise, OneDnn, CuDnn };

  Method choose_method(const Device& device, bool lasting, bool has_residual) const;
  at::Tensor packed(const at::Tensor& x, const at::Tensor& residual, bool spare) const;
  at::Tensor one_dnn(const at::Tensor& x, const at::Tensor& residual, bool spare) const;
  at::Tensor cu_dnn(const at::Tensor& x, const at::Tensor& residual) const;

  Convolution convolution_;
  kernels::Activation activation_;
  bool relu_;
  bool bare_;  ///< Whether nothing follows the convolution.
  Method method_;
  at::Tensor weight_, bias_;
  std::vector<PackedMatrix> packed_;  ///< In place of the weight: one, or Winograd's 16.
};

}  // namespace consilium::trainer
