#pragma once

#include <vector>

#include "network/graph.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// Kernels that take the place of an operator's ATen form on a CPU. Operands are as for AtenLayer, with
/// parameters in float32.
struct CpuLayer {
  using Tensors = std::vector<at::Tensor>;

  const network::Operator* op;
  bool (*fits)(const network::Node&, const Device&);
  at::Tensor (*forward)(const network::Node&, const Tensors& operands);
  /// A gradient for each operand.
  Tensors (*backward)(const network::Node&, const Tensors& operands, const at::Tensor& gradient);
};

/// Null where the node has none on this device.
const CpuLayer* cpu_layer_for(const network::Node& node, const Device& device);

}  // namespace consilium::trainer
