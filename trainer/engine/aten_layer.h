#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include "network/operators/node.h"

namespace consilium::trainer {

/// A node that runs as its operator's ATen form, with gradients from autograd. It launches on the caller's
/// thread and stream and never waits, so a CUDA graph can record it.
/// Its operands are the node's inputs, then its parameters in PyTorch's shapes.
class AtenLayer {
 public:
  /// `type` is that of the output. A call that LibTorch lacks, or whose arguments do not fit, throws here.
  AtenLayer(const network::Node& node, at::ScalarType type);

  /// Operands of another type are converted on every call.
  at::ScalarType working_type() const { return working_type_; }

  at::Tensor operator()(std::vector<at::Tensor> operands) const;

  struct Operand {
    at::Tensor value;
    bool needs_gradient;
  };
  /// Keeps what one call of backward() needs.
  at::Tensor forward(const std::vector<Operand>& operands);
  /// A gradient for each operand, contiguous and of its type, or undefined where none is needed.
  std::vector<at::Tensor> backward(const at::Tensor& gradient);

 private:
  network::Node node_;
  at::ScalarType type_, working_type_;
  std::vector<std::function<at::Tensor(const std::vector<at::Tensor>&)>> calls_;
  std::vector<at::Tensor> leaves_;  ///< With `output_`, from one pass to the other.
  at::Tensor output_;
};

}  // namespace consilium::trainer
