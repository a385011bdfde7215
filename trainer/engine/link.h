#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/log_sigmoid.h>

#include "targets/link.h"

/// targets::apply_link() for tensors, whose last dimension holds an image's logits.
namespace consilium::trainer {

inline at::Tensor probabilities_of(const at::Tensor& logits, targets::Link link) {
  return link == targets::Link::softmax ? logits.softmax(-1) : logits.sigmoid();
}

inline at::Tensor log_probabilities_of(const at::Tensor& logits, targets::Link link) {
  return link == targets::Link::softmax ? logits.log_softmax(-1) : at::log_sigmoid(logits);
}

}  // namespace consilium::trainer
