#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <vector>

#include "network/operators/aten/call.h"

namespace consilium::trainer {

/// A call with its operator found, and its arguments in the dispatcher's order and types.
class BoundCall {
 public:
  /// An operator that LibTorch lacks, or arguments that do not fit it, throw.
  explicit BoundCall(const network::AtenCall& call);

  /// Whether an argument's size grows with the batch.
  bool counts_images() const { return counts_images_; }

  /// The results, with a list's items one by one. A call that makes a tensor from nothing makes it on
  /// `place`.
  std::vector<at::Tensor> operator()(const std::vector<at::Tensor>& tensors, int64_t images,
                                     at::Device place) const;

 private:
  struct Late {
    size_t place;
    network::AtenCall::Argument argument;
    bool has_gaps;  ///< A list of tensors that may hold None.
  };

  c10::OperatorHandle handle_;
  std::vector<c10::IValue> stack_;
  std::vector<Late> late_;  ///< What only the moment of the call gives.
  std::optional<int> device_place_;
  bool counts_images_ = false;
};

}  // namespace consilium::trainer
