#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "trainer/model/arrays.h"

namespace consilium::trainer {

/// Parameters by name: float32, in PyTorch's shapes, on any device. Read-only, since they may map a file.
using Weights = std::map<std::string, at::Tensor>;

/// The floating-point tensors whose names start with `prefix`, without it.
Weights to_weights(const Arrays& arrays, const std::string& prefix = "");
Arrays to_arrays(const Weights& weights);

}  // namespace consilium::trainer
