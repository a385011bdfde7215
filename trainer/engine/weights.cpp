#include "trainer/engine/weights.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <cmath>

#include "base/error.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {
namespace {

const std::map<network::Element, at::ScalarType> floating = {{network::Element::Float32, at::kFloat},
                                                             {network::Element::Float16, at::kHalf},
                                                             {network::Element::BFloat16, at::kBFloat16},
                                                             {network::Element::Float64, at::kDouble}};

struct Range {
  float centre = 0, bound = 0;
};

/// For the node's parameters, in their order.
std::vector<Range> first_ranges(const network::Node& node, const network::Parameter& weight,
                                bool ends_branch) {
  // A residual branch that starts small keeps a deep network's values in range, and trains sooner.
  if (node.op == network::Op::BatchNorm) return {{ends_branch ? 0.25F : 1}, {0}, {0}, {1}};
  const auto inputs =
      static_cast<float>(c10::multiply_integers(weight.shape.begin() + 1, weight.shape.end()));
  if (node.op == network::Op::Convolution) return {{0, std::sqrt((node.groups > 1 ? 3 : 6) / inputs)}, {0}};
  return {2, {0, 1 / std::sqrt(inputs)}};
}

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
    const auto values = std::make_shared<at::Tensor>(weight.cpu().to(at::kFloat).contiguous());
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
    if (node.op == network::Op::Add) ends_branch[node.inputs[0]] = true;
  }
  Weights weights;
  for (size_t n = 0; n < graph.nodes.size(); ++n) {
    const auto parameters = network::parameters_of(graph, graph.nodes[n]);
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Range range = first_ranges(graph.nodes[n], parameters[0], ends_branch[n])[i];
      const at::Tensor values =
          at::empty(stored_shape(parameters[i]), at::TensorOptions(at::kFloat).device(place));
      const at::Tensor rows = values.dim() > 1 ? values.flatten(1) : values;
      KernelLaunch on(rows);
      on.map(kernels::RandomFill{on(rows), key.with(parameters[i].name), range.centre, range.bound});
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
