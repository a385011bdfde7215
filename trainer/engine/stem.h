#pragma once

#include "network/graph.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// A Colour node and the convolution after it, rewritten as one convolution of stride 1 on patches of the
/// grey image. Three channels at a stride use matrix units badly. But each is a * grey + b inside the image
/// and 0 outside it, so two channels, grey and "inside", say the same, and a patch of them fills a vector.
class Stem {
 public:
  Stem(const network::Node& colour, const network::Node& convolution, const Device& device);

  /// Of the patches, and of the convolution on them.
  const network::Shape& shape() const { return shape_; }
  const network::Kernel& kernel() const { return kernel_; }

  at::Tensor patches(const at::Tensor& grey) const;
  /// From [out, height, width, 3] in float32 to the weight for the patches, in float32.
  at::Tensor weight(const at::Tensor& original) const;
  /// The way back, for a gradient.
  void weight_gradient(const at::Tensor& gradient, const at::Tensor& original) const;

 private:
  network::Node colour_;
  network::Kernel patch_, kernel_;
  network::Shape shape_;
  float centre_;
  at::ScalarType type_;
  at::Tensor mapping_;  ///< The linear map between a row of the two weights.
};

}  // namespace consilium::trainer
