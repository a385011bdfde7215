#pragma once

#include <vector>

#include "trainer/engine/device.h"
#include "trainer/engine/stages.h"
#include "trainer/engine/weights.h"
#include "trainer/kernels/channels.h"

namespace consilium::trainer {

/// A graph's parameters and gradients in flat buffers, so that one pass updates, saves or reduces them all.
class Parameters {
 public:
  /// Buffers are whole rows of this many values.
  static constexpr int64_t row = 1024;

  /// Batch norms before the node `first_live_norm` are frozen. `float_gradients` is for summing over
  /// replicas.
  Parameters(const network::Graph& graph, const std::vector<Stage>& stages, const Weights& weights,
             const Device& device, int first_live_norm, bool float_gradients);

  struct Entry {
    network::Parameter parameter;
    at::Tensor value;     ///< float32.
    at::Tensor working;   ///< What the layers compute with: `value`, or its bfloat16 copy.
    at::Tensor gradient;  ///< Undefined if it does not train.
  };
  /// In the order of parameters_of().
  const std::vector<Entry>& of(int node) const { return entries_[node]; }

  /// Whether several nodes train it. Each adds its term to the gradient.
  bool is_shared(const Entry& entry) const { return shared_gradients_.contains(entry.parameter.name); }
  void zero_shared_gradients() const;

  /// Parameters of one kind, as matrices of `row` columns.
  struct Bank {
    at::Tensor values, gradients, half_copy;
  };
  /// Large weights, in the order of the stages.
  const Bank& large() const { return large_; }
  /// Biases, batch norms and the weights that stay in float32.
  const Bank& small() const { return small_; }

  /// Both banks' values, then what does not train. Call refresh() after writing to it.
  const at::Tensor& all() const { return all_; }
  void refresh() const;

  /// Views of `values`, which is all() or a copy of it.
  Weights weights(const at::Tensor& values) const;

 private:
  std::vector<std::vector<Entry>> entries_;
  at::Tensor all_;
  Bank large_, small_;
  std::map<std::string, at::Tensor> shared_gradients_;
};

/// A batch norm's tensors, in the order of parameters_of(), for the kernels.
kernels::Norm norm_of(const network::Node& node, const std::vector<at::Tensor>& tensors);

}  // namespace consilium::trainer
