#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

#include "network/operators/node.h"

namespace consilium::trainer {

/// A node that runs as its operator's ATen form, with gradients from autograd. It launches on the caller's
/// thread and stream and never waits, so a CUDA graph can record it.
/// Its operands are the node's inputs, then its parameters in float32 and in PyTorch's shapes.
class AtenLayer {
 public:
  /// `type` is that of the output. A call that LibTorch lacks, or whose arguments do not fit, throws here.
  AtenLayer(const network::Node& node, at::ScalarType type);

  /// Does all that reads no image, which a frozen layer needs only once.
  std::vector<at::Tensor> prepare(const std::vector<at::Tensor>& parameters, at::Device place) const;
  /// `prepared` is what prepare() returned.
  at::Tensor operator()(const std::vector<at::Tensor>& inputs, std::vector<at::Tensor> prepared) const;

  struct Operand {
    at::Tensor value;
    bool needs_gradient;
  };
  /// Keeps what one call of backward() needs.
  at::Tensor forward(const std::vector<Operand>& operands);
  /// A gradient for each operand, contiguous and of its type, or undefined where none is needed or none
  /// arrives.
  std::vector<at::Tensor> backward(const at::Tensor& gradient);

 private:
  struct Plan;

  std::shared_ptr<const Plan> plan_;
  std::vector<at::Tensor> leaves_;  ///< With `output_`, from one pass to the other.
  at::Tensor output_;
};

}  // namespace consilium::trainer
