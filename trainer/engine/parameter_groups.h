#pragma once

#include "study/fits/job.h"
#include "trainer/engine/parameters.h"

namespace consilium::trainer {

/// kernels::Update::factors for the rows of both banks, on their device: what an optimiser's parameter groups
/// say in PyTorch. Undefined if all parameters are treated alike. `depths` has one for each node.
at::Tensor update_factors(const network::Graph& graph, const Parameters& parameters,
                          const study::Recipe& recipe, const std::vector<int>& depths);

/// The Euclidean length of all gradients, as one float32 on their device. Does not wait for it.
at::Tensor gradient_norm(const Parameters& parameters);

}  // namespace consilium::trainer
