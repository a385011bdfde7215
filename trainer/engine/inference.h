#pragma once

#include <memory>
#include <vector>

#include "trainer/engine/device.h"
#include "trainer/engine/weights.h"
#include "trainer/model/graph.h"

namespace consilium::trainer {

/// A graph as fused inference code: batch norm folded, bias, add and ReLU fused, weights packed once.
class Inference {
 public:
  Inference(const Graph& graph, const Weights& weights, const Device& device);
  Inference(Inference&&) noexcept;
  ~Inference();

  /// Tensors are [images, height, width, channels] on the device, with any number of images.
  /// Grey images, in [0, 1], and logits are float32. Everything else has the device's type.
  std::vector<at::Tensor> operator()(const std::vector<at::Tensor>& inputs) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace consilium::trainer
