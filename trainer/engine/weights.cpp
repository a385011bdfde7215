#include "trainer/engine/weights.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "base/error.h"
#include "network/operators/operator.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {
namespace {

const std::map<network::Element, at::ScalarType> floating = {{network::Element::Float32, at::kFloat},
                                                             {network::Element::Float16, at::kHalf},
                                                             {network::Element::BFloat16, at::kBFloat16},
                                                             {network::Element::Float64, at::kDouble}};

}  // namespace

Weights to_weights(const network::Arrays& arrays, const std::string& prefix) {
  Weights weights;
  for (const auto& [name, array] : arrays.tensors) {
    if (!name.starts_with(prefix) || !floating.contains(array.element)) continue;
    const auto keep = [owner = array.owner](void*) {};
    const at::TensorOptions type(floating.at(array.element));
    weights[name.substr(prefix.size())] =
        at::from_blob(const_cast<char*>(array.bytes.data()), array.shape, keep, type).to(at::kFloat);
  }
  return weights;
}

network::Arrays to_arrays(const Weights& weights) {
  network::Arrays arrays;
  for (const auto& [name, weight] : weights) {
    const auto values = std::make_shared<at::Tensor>(weight.cpu().contiguous());
    arrays.tensors[name] = {network::Element::Float32,
                            values->sizes().vec(),
                            {static_cast<const char*>(values->const_data_ptr()), values->nbytes()},
                            values};
  }
  return arrays;
}

Weights random_weights(const network::Graph& graph, Key key, at::Device place) {
  std::vector<bool> ends_branch(graph.nodes.size());
  for (const network::Node& node : graph.nodes) {
    if (node.is(network::op::add)) ends_branch[node.inputs[0]] = true;
  }
  Weights weights;
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    const network::Node& node = graph.nodes[n];
    const auto parameters = network::parameters_of(graph, node);
    network::ParameterSpecs specs = node.op->parameters(node, network::input_shapes(graph, node));
    // A residual branch that starts small keeps a deep network's values in range, and trains sooner.
    if (ends_branch[n] && node.is(network::op::batch_norm)) specs[0].centre = 0.25F;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const at::Tensor values =
          at::empty(stored_shape(parameters[i]), at::TensorOptions(at::kFloat).device(place));
      const at::Tensor rows = values.dim() > 1 ? values.flatten(1) : values;
      KernelLaunch on(rows);
      on.map(kernels::RandomFill{on(rows), key.with(parameters[i].name), specs[i].centre, specs[i].bound});
      weights[parameters[i].name] = published(values, parameters[i]);
    }
  }
  return weights;
}

std::vector<int64_t> stored_shape(const network::Parameter& parameter) {
  const auto& shape = parameter.shape;
  if (shape.size() == 4) return {shape[0], shape[2], shape[3], shape[1]};
  if (shape.size() == 2) return {shape[0], 1, 1, shape[1]};
  return shape;
}

at::Tensor stored(const Weights& weights, const network::Parameter& parameter, at::Device place) {
  const auto found = weights.find(parameter.name);
  if (found == weights.end()) throw InputError("the weights lack " + parameter.name);
  const at::Tensor& values = found->second;
  if (values.sizes() != parameter.shape) {
    throw InputError(c10::str(parameter.name, " has the shape ", values.sizes(), ", not ",
                              at::IntArrayRef(parameter.shape)));
  }
  return (values.dim() == 4 ? values.permute({0, 2, 3, 1}) : values)
      .contiguous()
      .view(stored_shape(parameter))
      .to(place);
}

at::Tensor published(const at::Tensor& stored, const network::Parameter& parameter) {
  return parameter.shape.size() == 4 ? stored.permute({0, 3, 1, 2}) : stored.view(parameter.shape);
}

}  // namespace consilium::trainer
