#include "network/int8_layers.h"

#include <algorithm>
#include <initializer_list>

namespace consilium::network {
namespace {

using Nodes = std::vector<const Node*>;

/// A narrower layer would spend the gain on rounding its input.
constexpr int least_channels = 64;
/// The narrow bottlenecks see large, smooth maps, in which rounding looks like texture to the layers after.
constexpr int least_bottleneck = 256;

/// The layers with weights on the way back from `last` along first inputs, if the way has these operators.
/// op::linear stands for any convolution without groups, too.
Nodes chain(const Graph& graph, int last, std::initializer_list<const Operator*> operators) {
  Nodes layers;
  for (const Operator* op : operators) {
    const Node& node = graph.nodes[last];
    const bool multiplies = (node.is(op::linear) || node.is(op::convolution)) && node.groups == 1;
    if ((multiplies ? &op::linear : node.op) != op) return {};
    if (multiplies) layers.push_back(&node);
    last = node.inputs[0];
  }
  return layers;
}

/// Of a transformer's or a ConvNeXt's block, or of a ConvNeXt's downsampling, that ends at `last`.
Nodes after_layer_norm(const Graph& graph, int last) {
  for (const Operator* middle : {&op::gelu, &op::attention}) {
    if (Nodes layers = chain(graph, last, {&op::linear, middle, &op::linear, &op::layer_norm});
        !layers.empty())
      return layers;
  }
  return graph.nodes[last].kernel.stride > 1 ? chain(graph, last, {&op::linear, &op::layer_norm}) : Nodes{};
}

/// Of a ResNet's bottleneck that ends at the sum `last`.
Nodes of_bottleneck(const Graph& graph, int last) {
  const Operator *layer = &op::linear, *norm = &op::batch_norm, *relu = &op::relu;
  Nodes layers = chain(graph, last, {&op::add, norm, layer, relu, norm, layer, relu, norm, layer, relu});
  if (layers.empty()) return {};
  const Node& middle = *layers[1];
  if (middle.shape.channels < least_bottleneck || layers[0]->kernel != Kernel{} ||
      layers[2]->kernel != Kernel{})
    return {};
  // Winograd's method in bf16 is as fast.
  if (middle.kernel.stride == 1) layers.erase(layers.begin() + 1);
  std::ranges::copy(chain(graph, graph.nodes[last].inputs[1], {norm, layer}), std::back_inserter(layers));
  return layers;
}

}  // namespace

LayerNames int8_layers(const Graph& frozen_prefix) {
  LayerNames names;
  const auto is_users = [](const Node& node) { return node.name.ends_with(users_input); };
  if (std::ranges::any_of(frozen_prefix.nodes, is_users)) return names;
  for (int last = 0; last < std::ssize(frozen_prefix.nodes); ++last) {
    for (const auto find : {after_layer_norm, of_bottleneck}) {
      for (const Node* layer : find(frozen_prefix, last)) {
        const int channels = frozen_prefix.nodes[layer->inputs[0]].shape.channels;
        if (channels >= least_channels && layer->shape.height * layer->shape.width > 1)
          names.insert(layer->name);
      }
    }
  }
  return names;
}

LayerNames int8_layers(const Network& network) {
  LayerNames names;
  for (const Trunk& trunk : network.trunks) {
    for (const std::string& name : int8_layers(cut(trunk.graph, trunk.frozen).frozen_prefix))
      names.insert(trunk.prefix + name);
  }
  return names;
}

}  // namespace consilium::network
