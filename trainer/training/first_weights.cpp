#include "trainer/training/first_weights.h"

#include "trainer/model/model_file.h"
#include "trainer/model/state_dict.h"

namespace consilium::trainer {
namespace {

Weights weights_of_part(const Job& job, const Fit& fit, int trunk, const Graph& part, at::Device place) {
  const NeuralFit& neural = *fit.neural;
  const TrunkWeights& source = neural.weights[trunk];
  const Trunk& whole = job.networks[neural.network].trunks[trunk];
  Weights all;
  if (!neural.start.empty()) {
    all = to_weights(read_model(job.run / neural.start).weights, whole.prefix);
  } else if (source.file.empty()) {
    return random_weights(part, Key().with(source.identity), place);
  } else {
    all = to_weights(source.is_model ? read_model(job.run / source.file).weights
                                     : read_state_dict(source.file, whole.graph));
  }
  Weights wanted;
  for (const Node& node : part.nodes) {
    for (const Parameter& parameter : parameters_of(part, node)) wanted.insert(all.extract(parameter.name));
  }
  return wanted;
}

}  // namespace

Weights frozen_weights(const Job& job, const Fit& fit, int trunk, at::Device place) {
  const Trunk& whole = job.networks[fit.neural->network].trunks[trunk];
  return weights_of_part(job, fit, trunk, cut(whole.graph, whole.frozen).front, place);
}

Weights first_weights(const Job& job, const Fit& fit, at::Device place) {
  if (!fit.neural->start.empty()) return to_weights(read_model(job.run / fit.neural->start).weights);
  const Network& network = job.networks[fit.neural->network];
  Weights weights =
      random_weights(network.head, Key(fit.seed).with("head").with(fit.member).with(fit.fold), place);
  for (size_t i = 0; i < network.trunks.size(); ++i) {
    const Trunk& trunk = network.trunks[i];
    if (trunk.frozen == trunk.graph.nodes.size()) continue;
    for (auto& [name, values] : weights_of_part(job, fit, i, cut(trunk.graph, trunk.frozen).back, place)) {
      weights[trunk.prefix + name] = std::move(values);
    }
  }
  return weights;
}

}  // namespace consilium::trainer
