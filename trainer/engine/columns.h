#pragma once

#include "study/fits/columns.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// Float32 [images, 1, 1, width].
at::Tensor to_tensor(const study::Column& column, at::Device place);

/// The weights of network::column_trunk() that standardise these values. What does not vary becomes 0.
Weights standardising_weights(const std::string& name, const study::Column& column);

}  // namespace consilium::trainer
