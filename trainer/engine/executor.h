#pragma once

#include <optional>
#include <vector>

#include "trainer/engine/aten_layer.h"
#include "trainer/engine/convolution.h"
#include "trainer/engine/cpu_layers.h"
#include "trainer/engine/epilogue.h"
#include "trainer/engine/plain_layers.h"

namespace consilium::trainer {

/// Runs any graph forward and backward, stage by stage. Tensors are as in Inference. Launches only, and never
/// waits for the device, so a step can be recorded as a CUDA graph.
class Executor {
 public:
  struct Options {
    int64_t images = 1;       ///< The usual batch.
    int first_live_norm = 0;  ///< Batch norms before this node are frozen.
    /// On the device. Null makes the graph a fixed function, with frozen batch norms, no dropout and no
    /// gradients but those of the inputs.
    const kernels::Step* step = nullptr;
    Replicas* replicas = nullptr;
    int replica_count = 1;
  };

  Executor(network::Graph graph, const Weights& weights, const Device& device, const Options& options);

  /// Of a graph with one output.
  at::Tensor forward(const std::vector<at::Tensor>& inputs);
  /// Leaves the gradients in parameters(), summed over the replicas. A fixed function returns its inputs'.
  std::vector<at::Tensor> backward(const at::Tensor& gradient);

  const network::Graph& graph() const { return graph_; }
  const Parameters& parameters() const { return parameters_; }

 private:
  struct Unit {
    Stage stage;
    std::optional<Convolution> convolution;
    std::optional<Epilogue> epilogue;
    std::optional<AtenLayer> aten;
    const CpuLayer* own = nullptr;  ///< Runs in place of `aten`.
    CpuLayer::Tensors own_operands;
    at::Tensor operand, weight;
    PlainTraining plain;
  };

  at::Tensor forward(Unit& unit, const std::vector<at::Tensor>& values);
  void backward(Unit& unit, std::vector<Gradient>& gradients);
  at::Tensor aten_forward(Unit& unit, const std::vector<at::Tensor>& values);
  /// Returns the gradients of the inputs.
  std::vector<at::Tensor> aten_backward(Unit& unit, const at::Tensor& gradient);
  void reduce_from(int64_t offset);

  network::Graph graph_;
  Device device_;
  std::vector<Stage> stages_;
  Parameters parameters_;
  PassContext context_;
  std::vector<Unit> units_;
  std::vector<int> inputs_;
  std::vector<bool> needs_gradient_;
  int64_t unreduced_ = 0;  ///< The large gradients before this offset are not yet being summed.
};

}  // namespace consilium::trainer
