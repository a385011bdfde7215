#include "trainer/engine/parameters.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include "network/operators/operator.h"
#include "trainer/engine/convolution.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {
namespace {

enum Kind { Large, Small, Fixed };

struct Place {
  int node;
  network::Parameter parameter;
  Kind kind;
  int64_t offset;
  bool again = false;  ///< An earlier node has it too.
};

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

struct Layout {
  std::vector<Place> places;
  std::array<int64_t, 3> sizes{};
  std::map<std::string, size_t> first_places;

  void add(int node, const network::Parameter& parameter, Kind kind) {
    places.push_back({node, parameter, kind, sizes[kind]});
    // The alignment that the matrix libraries' fastest kernels ask for.
    sizes[kind] += round_up(c10::multiply_integers(parameter.shape), 128);
  }

  void add_shareable(int node, const network::Parameter& parameter, Kind kind) {
    const auto [first, is_new] = first_places.try_emplace(parameter.name, places.size());
    if (is_new) return add(node, parameter, kind);
    const Place earlier = places[first->second];
    places.push_back({node, earlier.parameter, earlier.kind, earlier.offset, true});
  }
};

Layout lay_out(const network::Graph& graph, const std::vector<Stage>& stages, int first_live_norm) {
  Layout layout;
  for (const Stage& stage : stages) {
    if (has_weights(graph, stage)) {
      const auto parameters = network::parameters_of(graph, graph.nodes[stage.layer]);
      layout.add(stage.layer, parameters[0], keeps_float_weight(graph, stage) ? Small : Large);
      if (parameters.size() > 1) layout.add(stage.layer, parameters[1], Small);
    } else if (runs_through_aten(graph, stage)) {
      const network::Node& node = graph.nodes[stage.layer];
      const auto parameters = network::parameters_of(graph, node);
      const auto specs = node.op->parameters(node, network::input_shapes(graph, node));
      for (size_t i = 0; i < parameters.size(); ++i)
        layout.add_shareable(stage.layer, parameters[i], specs[i].trains ? Small : Fixed);
    }
    if (stage.layer_scale >= 0)
      layout.add(stage.layer_scale, network::parameters_of(graph, graph.nodes[stage.layer_scale])[0], Small);
    if (stage.norm < 0) continue;
    const auto parameters = network::parameters_of(graph, graph.nodes[stage.norm]);
    for (size_t i = 0; i < parameters.size(); ++i) {
      layout.add(stage.norm, parameters[i], i < 2 && stage.norm >= first_live_norm ? Small : Fixed);
    }
  }
  for (int64_t& size : layout.sizes) size = round_up(size, Parameters::row);
  return layout;
}

at::Tensor slice(const at::Tensor& bank, const Place& place) {
  return bank.view(-1)
      .narrow(0, place.offset, c10::multiply_integers(place.parameter.shape))
      .view(stored_shape(place.parameter));
}

}  // namespace

Parameters::Parameters(const network::Graph& graph, const std::vector<Stage>& stages, const Weights& weights,
                       const Device& device, int first_live_norm, bool float_gradients)
    : entries_(graph.nodes.size()) {
  const Layout layout = lay_out(graph, stages, first_live_norm);
  const std::array<int64_t, 3> rows{layout.sizes[Large] / row, layout.sizes[Small] / row,
                                    layout.sizes[Fixed] / row};
  all_ = at::zeros({rows[Large] + rows[Small] + rows[Fixed], row}, device.floats());
  const auto parts = all_.split_with_sizes(rows);
  large_ = {parts[Large],
            at::zeros({rows[Large], row}, float_gradients ? device.floats() : device.options())};
  small_ = {parts[Small], at::zeros({rows[Small], row}, device.floats())};
  if (device.type != at::kFloat) large_.half_copy = at::empty({rows[Large], row}, device.options());

  for (const Place& place : layout.places) {
    Entry entry{place.parameter, slice(parts[place.kind], place)};
    entry.value.copy_(stored(weights, place.parameter, device.place));
    entry.working =
        place.kind == Large && large_.half_copy.defined() ? slice(large_.half_copy, place) : entry.value;
    if (place.kind != Fixed)
      entry.gradient = slice(place.kind == Large ? large_.gradients : small_.gradients, place);
    if (place.again && place.kind != Fixed) shared_gradients_[place.parameter.name] = entry.gradient;
    entries_[place.node].push_back(entry);
  }
  refresh();
}

void Parameters::zero_shared_gradients() const {
  for (const auto& [name, gradient] : shared_gradients_) gradient.zero_();
}

void Parameters::refresh() const {
  if (large_.half_copy.defined()) convert(large_.values, large_.half_copy);
}

Weights Parameters::weights(const at::Tensor& values) const {
  Weights weights;
  for (const auto& entries : entries_) {
    for (const Entry& entry : entries) {
      const at::Tensor flat = values.view(-1).narrow(0, entry.value.storage_offset(), entry.value.numel());
      weights[entry.parameter.name] = published(flat.view(entry.value.sizes()), entry.parameter);
    }
  }
  return weights;
}

kernels::Norm norm_of(const network::Node& node, const std::vector<at::Tensor>& tensors) {
  return {floats_of(tensors[0]), floats_of(tensors[1]), floats_of(tensors[2]),
          floats_of(tensors[3]), node.epsilon,          node.momentum};
}

}  // namespace consilium::trainer
