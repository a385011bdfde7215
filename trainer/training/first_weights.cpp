#include "trainer/training/first_weights.h"

#include <ATen/ops/tensor.h>

#include "network/columns.h"
#include "network/model_file.h"
#include "network/pt2/exported.h"
#include "network/state_dict.h"
#include "study/fits/sampling.h"
#include "trainer/engine/columns.h"

namespace consilium::trainer {
namespace {

Weights weights_of_part(const study::Job& job, const study::Fit& fit, int trunk, const network::Graph& part,
                        at::Device place) {
  const study::NeuralFit& neural = *fit.neural;
  const study::TrunkWeights& source = neural.weights[trunk];
  const network::Trunk& whole = job.networks[neural.network].trunks[trunk];
  Weights all;
  if (!neural.start.empty()) {
    all = to_weights(network::read_model(job.run / neural.start).weights, whole.prefix);
  } else if (source.file.empty()) {
    return random_weights(part, Key().with(source.identity), place);
  } else if (network::is_exported(source.file)) {
    all = to_weights(network::exported_weights(source.file, part));
  } else {
    all = to_weights(source.is_model ? network::read_model(job.run / source.file).weights
                                     : network::read_state_dict(source.file, whole.graph));
  }
  Weights wanted;
  for (const network::Node& node : part.nodes) {
    for (const network::Parameter& parameter : network::parameters_of(part, node))
      wanted.insert(all.extract(parameter.name));
  }
  return wanted;
}

/// From logits of 0, the first steps would bend all layers only to say that findings are rare. Random
/// weights would only add noise to a finding that has few labels or none.
void start_at_priors(Weights& weights, const network::Graph& head, const std::vector<float>& logits) {
  const std::vector<network::Parameter> classifier = network::parameters_of(head, head.nodes.back());
  weights.at(classifier.at(0).name).zero_();
  const at::Tensor& bias = weights.at(classifier.at(1).name);
  bias.copy_(at::tensor(logits).view_as(bias));
}

}  // namespace

Weights frozen_weights(const study::Job& job, const study::Fit& fit, int trunk, at::Device place) {
  const network::Trunk& whole = job.networks[fit.neural->network].trunks[trunk];
  if (network::takes_column(whole)) {
    const std::string& name = whole.graph.nodes[0].name;
    return standardising_weights(name, job.columns.at(name).select(job.folds[fit.fold].train));
  }
  return weights_of_part(job, fit, trunk, network::cut(whole.graph, whole.frozen).frozen_prefix, place);
}

Weights first_weights(const study::Job& job, const study::Fit& fit, at::Device place) {
  if (!fit.neural->start.empty()) return to_weights(network::read_model(job.run / fit.neural->start).weights);
  const network::Network& network = job.networks[fit.neural->network];
  Weights weights =
      random_weights(network.head, Key(fit.seed).with("head").with(fit.member).with(fit.fold), place);
  if (job.targets.link() == targets::Link::sigmoid)
    start_at_priors(weights, network.head, study::prior_logits(job, fit));
  for (size_t i = 0; i < network.trunks.size(); ++i) {
    const network::Trunk& trunk = network.trunks[i];
    if (trunk.frozen == trunk.graph.nodes.size()) continue;
    for (auto& [name, values] :
         weights_of_part(job, fit, i, network::cut(trunk.graph, trunk.frozen).back, place)) {
      weights[trunk.prefix + name] = std::move(values);
    }
  }
  return weights;
}

}  // namespace consilium::trainer
