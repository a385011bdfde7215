#include "trainer/engine/inference.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <bit>

#include "trainer/engine/aten_layer.h"
#include "trainer/engine/cpu_layers.h"
#include "trainer/engine/fused_convolution.h"
#include "trainer/engine/launch.h"
#include "trainer/engine/plain_layers.h"

namespace consilium::trainer {
namespace {

struct Unit {
  Stage stage;
  std::optional<FusedConvolution> convolution;
  FixedAffine affine;
  std::optional<AtenLayer> aten;
  const CpuLayer* own = nullptr;     ///< Runs in place of `aten`.
  std::vector<at::Tensor> prepared;  ///< By `aten`, or the parameters of `own`.
};

at::Tensor run_aten(const network::Node& node, const Unit& unit, const std::vector<at::Tensor>& values) {
  std::vector<at::Tensor> operands;
  operands.reserve(unit.stage.inputs.size());
  for (const int input : unit.stage.inputs) operands.push_back(values[input]);
  if (!unit.own) return (*unit.aten)(operands, unit.prepared);
  operands.insert(operands.end(), unit.prepared.begin(), unit.prepared.end());
  return unit.own->forward(node, operands);
}

at::Tensor with_images(const at::Tensor& like, int64_t images) {
  return at::empty({images, like.size(1), like.size(2), like.size(3)}, like.options());
}

/// `size` images from `begin` on, filled up with zeros.
at::Tensor batch_of(const at::Tensor& all, int64_t begin, int64_t size) {
  at::Tensor part = all.slice(0, begin, begin + size);
  if (part.size(0) == size) return part;
  at::Tensor filled = with_images(all, size).zero_();
  convert(part, filled.slice(0, 0, part.size(0)));
  return filled;
}

bool convolves(const network::Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [](const network::Node& node) { return node.is(network::op::convolution); });
}

}  // namespace

int inference_batch(const network::Graph& graph, const Device& device) {
  int64_t largest = 1;
  for (const network::Node& node : graph.nodes) largest = std::max(largest, node.shape.size());
  // A CPU is fastest while a layer's output stays in its cache. A GPU needs enough to fill it.
  const int64_t values = device.place.is_cuda() ? 1 << 27 : at::get_num_threads() << 22;
  return std::bit_floor<uint64_t>(
      std::clamp<int64_t>(values / largest, 1, device.place.is_cuda() ? 256 : 16));
}

std::vector<at::Tensor> as_features(std::vector<at::Tensor> outputs, const network::Graph& graph,
                                    const Device& device) {
  for (size_t i = 0; i < outputs.size(); ++i)
    if (graph.nodes[graph.outputs[i]].is(network::op::linear)) outputs[i] = dense(outputs[i], device.type);
  return outputs;
}

struct Inference::State {
  network::Graph graph;
  at::ScalarType type;
  int batch;
  std::vector<int> inputs;
  std::vector<Unit> units;

  at::Tensor run(const Unit& unit, const std::vector<at::Tensor>& values) const {
    const Stage& stage = unit.stage;
    if (unit.aten) return run_aten(graph.nodes[stage.layer], unit, values);
    if (stage.layer >= 0 && !unit.convolution) return plain_forward(graph, stage, values, type);
    const at::Tensor none, &x = values[stage.inputs[0]],
                           &residual = stage.residual < 0 ? none : values[stage.residual];
    if (unit.convolution) {
      const bool spare = std::ranges::count(stage.last_uses, stage.residual) > 0 &&
                         stage.residual != stage.inputs[0] && residual.use_count() == 1 &&
                         residual.storage().use_count() == 1;
      return (*unit.convolution)(x, residual, spare);
    }
    at::Tensor y = with_images(x, x.size(0));
    KernelLaunch on(y);
    on.map(kernels::Affine{on(x), on(y), on(residual), floats_of(unit.affine.scale),
                           floats_of(unit.affine.shift), 1, stage.relu, nullptr, 0, stage.activation});
    return y;
  }

  std::vector<at::Tensor> run(const std::vector<at::Tensor>& arguments, int64_t begin) const {
    std::vector<at::Tensor> values(graph.nodes.size()), outputs;
    for (size_t i = 0; i < inputs.size(); ++i) values[inputs[i]] = batch_of(arguments.at(i), begin, batch);
    for (const Unit& unit : units) {
      values[unit.stage.output] = run(unit, values);
      for (const int value : unit.stage.last_uses) values[value].reset();
    }
    outputs.reserve(graph.outputs.size());
    for (const int output : graph.outputs) outputs.push_back(values[output]);
    return outputs;
  }
};

Inference::Inference(const network::Graph& graph, const Weights& weights, const Device& device,
                     const network::LayerNames& int8, int training_batch) {
  const bool brief = device.place.is_cuda() && training_batch > 0 && convolves(graph);
  state_ = std::make_unique<State>(
      graph, device.type, brief ? training_batch : inference_batch(graph, device), input_nodes(graph));
  for (const Stage& stage : fuse(graph)) {
    Unit unit{stage};
    if (has_weights(graph, stage)) {
      unit.convolution.emplace(graph, stage, weights, device, state_->batch, !brief,
                               device.int8 && int8.contains(graph.nodes[stage.layer].name));
    } else if (runs_through_aten(graph, stage)) {
      const network::Node& node = graph.nodes[stage.layer];
      unit.aten.emplace(node, device.type);
      unit.own = cpu_layer_for(node, device);
      std::vector<at::Tensor> parameters;
      for (const network::Parameter& parameter : network::parameters_of(graph, node))
        parameters.push_back(published(stored(weights, parameter, device.place), parameter).clone());
      unit.prepared = unit.own ? parameters : unit.aten->prepare(parameters, device.place);
    } else if (stage.norm >= 0 || stage.gain != 1) {
      unit.affine = fixed_affine(graph, stage, weights, device);
    }
    state_->units.push_back(std::move(unit));
  }
}

Inference::Inference(Inference&&) noexcept = default;
Inference::~Inference() = default;

int Inference::batch() const { return state_->batch; }

std::vector<at::Tensor> Inference::operator()(const std::vector<at::Tensor>& inputs) const {
  const int64_t images = inputs.at(0).size(0), batch = state_->batch;
  std::vector<at::Tensor> outputs;
  for (int64_t begin = 0; begin < images; begin += batch) {
    const auto parts = state_->run(inputs, begin);
    const int64_t count = std::min(batch, images - begin);
    for (size_t i = 0; i < parts.size(); ++i) {
      const at::Tensor part = parts[i].slice(0, 0, count);
      if (begin == 0)
        outputs.push_back(count == images ? dense(part, part.scalar_type()) : with_images(part, images));
      if (count < images) convert(part, outputs[i].slice(0, begin, begin + count));
    }
  }
  return outputs;
}

}  // namespace consilium::trainer
