#include "trainer/engine/parameter_groups.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "trainer/kernels/learning.h"

namespace consilium::trainer {

at::Tensor update_factors(const network::Graph& graph, const Parameters& parameters,
                          const study::Recipe& recipe, const std::vector<int>& depths) {
  if (recipe.layer_decay == 1 && (recipe.decay_norms_and_biases || recipe.weight_decay == 0)) return {};
  constexpr int64_t run = kernels::Update::run;
  const int64_t rows = parameters.large().values.size(0) + parameters.small().values.size(0);
  std::vector<float> factors(2 * rows * Parameters::row / run);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const network::Node& node = graph.nodes[index];
    const bool is_embedding = node.is(network::op::class_token) || node.is(network::op::position_embedding);
    const float rate =
        recipe.layer_decay == 1 ? 1 : std::pow(recipe.layer_decay, static_cast<float>(depths.at(index)));
    for (const Parameters::Entry& entry : parameters.of(index)) {
      if (!entry.gradient.defined()) continue;
      const bool decays =
          recipe.decay_norms_and_biases || (entry.parameter.shape.size() > 1 && !is_embedding);
      const int64_t begin = entry.value.storage_offset();
      TORCH_INTERNAL_ASSERT(begin % run == 0);
      for (int64_t at = begin / run; at * run < begin + entry.value.numel(); ++at) {
        factors[2 * at] = rate;
        factors[2 * at + 1] = decays ? 1 : 0;
      }
    }
  }
  return at::tensor(factors).view({rows, -1}).to(parameters.all().device());
}

at::Tensor gradient_norm(const Parameters& parameters) {
  // Row by row, since one long sum in float32 would lose the small terms.
  const auto of_rows = [](const Parameters::Bank& bank) {
    return at::linalg_vector_norm(bank.gradients, 2, 1).to(at::kFloat);
  };
  return at::linalg_vector_norm(at::cat({of_rows(parameters.large()), of_rows(parameters.small())}));
}

}  // namespace consilium::trainer
