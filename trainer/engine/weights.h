#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "base/random.h"
#include "network/graph.h"
#include "network/tensors/arrays.h"

namespace consilium::trainer {

/// Parameters by name: float32, in PyTorch's shapes, on any device. Read-only, since they may map a file.
using Weights = std::map<std::string, at::Tensor>;

/// The floating-point tensors whose names start with `prefix`, without it.
Weights to_weights(const network::Arrays& arrays, const std::string& prefix = "");
network::Arrays to_arrays(const Weights& weights);

/// First values for training from scratch, drawn by parameter name within the operator's bounds. The same
/// on every device.
Weights random_weights(const network::Graph& graph, Key key, at::Device place);

/// The parameter in the engine's layout, where a convolution's or a Linear's weight is [out, height, width,
/// in]. One that is missing or has another shape is an InputError.
at::Tensor stored(const Weights& weights, const network::Parameter& parameter, at::Device place);
/// The way back, as a view.
at::Tensor published(const at::Tensor& stored, const network::Parameter& parameter);
std::vector<int64_t> stored_shape(const network::Parameter& parameter);

}  // namespace consilium::trainer
