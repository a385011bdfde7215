#pragma once

#include <memory>
#include <vector>

#include "network/int8_layers.h"
#include "trainer/engine/device.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// A graph as fused inference code: batch norm folded, bias, add and ReLU fused, weights packed once.
/// It runs a fixed number of images at a time, so an image's features do not depend on its neighbours.
class Inference {
 public:
  /// `training_batch` is for short-lived use beside training on a GPU: it then runs the convolutions that
  /// the training step has planned already.
  Inference(const network::Graph& graph, const Weights& weights, const Device& device, int training_batch = 0)
      : Inference(graph, weights, device, {}, training_batch) {}
  /// The layers `int8` multiply in int8 if the device allows it.
  Inference(const network::Graph& graph, const Weights& weights, const Device& device,
            const network::LayerNames& int8, int training_batch = 0);
  Inference(Inference&&) noexcept;
  ~Inference();

  /// Tensors are [images, height, width, channels] on the device, with any number of images.
  /// Grey images, in [0, 1], and logits are float32. Everything else has the device's type.
  std::vector<at::Tensor> operator()(const std::vector<at::Tensor>& inputs) const;

  /// How many images run at a time. Multiples of it waste nothing.
  int batch() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For the outputs of a graph that is not a whole network: a Linear there gave no logits.
std::vector<at::Tensor> as_features(std::vector<at::Tensor> outputs, const network::Graph& graph,
                                    const Device& device);

/// Inference::batch() without making one.
int inference_batch(const network::Graph& graph, const Device& device);

}  // namespace consilium::trainer
