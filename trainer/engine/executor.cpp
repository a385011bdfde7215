#include "trainer/engine/executor.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace consilium::trainer {

Executor::Executor(network::Graph graph, const Weights& weights, const Device& device, const Options& options)
    : graph_(std::move(graph)),
      device_(device),
      stages_(fuse(graph_, /*keep_colour=*/!options.step)),
      parameters_(graph_, stages_, weights, device, options.step ? options.first_live_norm : INT_MAX,
                  options.replicas != nullptr),
      context_{options.step, options.replicas, options.replica_count, reduction_counters(device.place)},
      inputs_(input_nodes(graph_)),
      needs_gradient_(graph_.nodes.size(), !options.step) {
  for (const Stage& stage : stages_) {
    Unit unit{.stage = stage, .plain = {options.step}};
    if (has_weights(graph_, stage)) unit.convolution.emplace(graph_, stage, device, options.images);
    if (unit.convolution || stage.layer < 0) unit.epilogue.emplace(graph_, stage, parameters_, device);
    if (runs_through_aten(graph_, stage)) unit.aten.emplace(graph_.nodes[stage.layer], device.type);
    if (unit.aten) unit.own = cpu_layer_for(graph_.nodes[stage.layer], device);
    const bool has_parameters = stage.layer >= 0 && !parameters_.of(stage.layer).empty();
    const auto needs = [&](int value) { return value >= 0 && needs_gradient_[value]; };
    needs_gradient_[stage.output] = has_parameters || stage.norm >= options.first_live_norm ||
                                    needs(stage.residual) || std::ranges::any_of(stage.inputs, needs);
    units_.push_back(std::move(unit));
  }
}

at::Tensor Executor::forward(const std::vector<at::Tensor>& inputs) {
  std::vector<at::Tensor> values(graph_.nodes.size());
  for (size_t i = 0; i < inputs_.size(); ++i) values[inputs_[i]] = inputs.at(i);
  for (Unit& unit : units_) {
    values[unit.stage.output] = forward(unit, values);
    for (const int value : unit.stage.last_uses) values[value].reset();
  }
  return values[graph_.outputs.at(0)];
}

at::Tensor Executor::forward(Unit& unit, const std::vector<at::Tensor>& values) {
  const Stage& stage = unit.stage;
  if (unit.aten) return aten_forward(unit, values);
  if (!unit.epilogue) return plain_forward(graph_, stage, values, device_.type, &unit.plain);
  at::Tensor z = values[stage.inputs[0]];
  if (unit.convolution) {
    unit.operand = unit.convolution->operand(z);
    unit.weight = unit.convolution->weight(parameters_.of(stage.layer)[0].working);
    z = unit.convolution->forward(unit.operand, unit.weight);
  }
  return unit.epilogue->forward(z, stage.residual < 0 ? at::Tensor() : values[stage.residual], context_);
}

std::vector<at::Tensor> Executor::backward(const at::Tensor& gradient) {
  std::vector<Gradient> gradients(graph_.nodes.size());
  gradients[graph_.outputs.at(0)].add(gradient);
  unreduced_ = parameters_.large().gradients.numel();
  parameters_.zero_shared_gradients();
  for (auto unit = units_.rbegin(); unit != units_.rend(); ++unit) backward(*unit, gradients);
  if (context_.replicas) {
    reduce_from(0);
    context_.replicas->start_sum(parameters_.small().gradients);
    context_.replicas->wait();
  }
  std::vector<at::Tensor> of_inputs;
  for (const int input : inputs_) {
    if (needs_gradient_[input]) of_inputs.push_back(gradients[input].total());
  }
  return of_inputs;
}

void Executor::backward(Unit& unit, std::vector<Gradient>& gradients) {
  const Stage& stage = unit.stage;
  const Gradient gradient = std::exchange(gradients[stage.output], {});
  if (!gradient.first.defined()) return;
  const auto pass_on = [&](int value, const at::Tensor& term) {
    if (value >= 0 && needs_gradient_[value] && term.defined()) gradients[value].add(term);
  };
  if (!unit.epilogue) {
    const auto terms = unit.aten ? aten_backward(unit, gradient.total())
                                 : plain_backward(graph_, stage, gradient.total(), unit.plain);
    for (size_t i = 0; i < terms.size(); ++i) pass_on(stage.inputs[i], terms[i]);
    unit.plain.winners.reset();
    return;
  }

  const int input = stage.inputs[0];
  const at::Tensor earlier = unit.convolution ? at::Tensor() : std::exchange(gradients[input], {}).total();
  const auto [of_z, of_residual] = unit.epilogue->backward(gradient, earlier, context_);
  pass_on(stage.residual, of_residual);
  if (!unit.convolution) return pass_on(input, of_z);

  const at::Tensor& of_weight = parameters_.of(stage.layer)[0].gradient;
  const at::Tensor of_input =
      unit.convolution->backward(std::exchange(unit.operand, {}), std::exchange(unit.weight, {}), of_z,
                                 {needs_gradient_[input], context_.step ? of_weight : at::Tensor()});
  if (of_input.defined()) pass_on(input, dense(of_input, device_.type));
  constexpr int64_t bucket = 2 << 20;
  if (context_.replicas && !keeps_float_weight(graph_, stage) &&
      unreduced_ - of_weight.storage_offset() >= bucket) {
    reduce_from(of_weight.storage_offset());
  }
}

at::Tensor Executor::aten_forward(Unit& unit, const std::vector<at::Tensor>& values) {
  std::vector<AtenLayer::Operand> operands;
  operands.reserve(unit.stage.inputs.size() + parameters_.of(unit.stage.layer).size());
  for (const int input : unit.stage.inputs) operands.push_back({values[input], needs_gradient_[input]});
  for (const Parameters::Entry& entry : parameters_.of(unit.stage.layer))
    operands.push_back({published(entry.value, entry.parameter), context_.step && entry.gradient.defined()});
  if (!unit.own) return unit.aten->forward(operands);
  unit.own_operands.clear();
  for (const AtenLayer::Operand& operand : operands) unit.own_operands.push_back(operand.value);
  return unit.own->forward(graph_.nodes[unit.stage.layer], unit.own_operands);
}

std::vector<at::Tensor> Executor::aten_backward(Unit& unit, const at::Tensor& gradient) {
  std::vector<at::Tensor> terms =
      unit.own
          ? unit.own->backward(graph_.nodes[unit.stage.layer], std::exchange(unit.own_operands, {}), gradient)
          : unit.aten->backward(gradient);
  const size_t inputs = unit.stage.inputs.size();
  const std::vector<Parameters::Entry>& entries = parameters_.of(unit.stage.layer);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!terms[inputs + i].defined()) continue;
    const at::Tensor sum = published(entries[i].gradient, entries[i].parameter);
    parameters_.is_shared(entries[i]) ? sum.add_(terms[inputs + i]) : sum.copy_(terms[inputs + i]);
  }
  terms.resize(inputs);
  return terms;
}

void Executor::reduce_from(int64_t offset) {
  if (offset < unreduced_)
    context_.replicas->start_sum(parameters_.large().gradients.view(-1).slice(0, offset, unreduced_));
  unreduced_ = offset;
}

}  // namespace consilium::trainer
