#include "study/plan/costs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "network/int8_layers.h"
#include "network/operators/operator.h"
#include "study/fits/sampling.h"

namespace consilium::study {
namespace {

constexpr double disk_bytes_per_second = 1e9;

struct Rates {
  double flops, bytes;  ///< Each a second.
  double link_bytes;    ///< A second, in summing gradients over replicas.
  double value_bytes;
};

Rates rates_of(const Hardware& hardware) {
  const double value_bytes = hardware.bf16 ? 2 : 4;
  if (hardware.gpu) return {hardware.bf16 ? 350e12 : 30e12, 2e12, 50e9, value_bytes};
  // Threads on one fit gain less than workers on several.
  const double cores = std::pow(hardware.threads, 0.85);
  return {(hardware.bf16 ? 430e9 : 170e9) * cores, 30e9 * cores, 2e9, value_bytes};
}

struct Size {
  double flops = 0;  ///< Those of a matrix product in the hardware's precision that would take as long.
  double values = 0, parameters = 0;
  double activated = 0;  ///< The values that pass a GELU or a SiLU.
};

Size size_of(const network::Graph& graph, const Hardware& hardware, const network::LayerNames& int8 = {}) {
  namespace op = network::op;
  Size size;
  for (const network::Node& node : graph.nodes) {
    const bool depthwise = node.is(op::convolution) && node.groups == node.shape.channels;
    const double time = int8.contains(node.name) ? 0.5 : depthwise && hardware.bf16 ? 2 : 1;
    size.flops += time * node.op->flops(node, network::input_shapes(graph, node)) * node.shape.size();
    if (node.is(op::gelu) || node.is(op::silu)) size.activated += node.shape.size();
    if (node.op->takes_memory) size.values += node.shape.size();
    for (const network::Parameter& parameter : network::parameters_of(graph, node)) {
      double count = 1;
      for (const int64_t side : parameter.shape) count *= side;
      size.parameters += count;
    }
  }
  return size;
}

double forward_seconds(const Size& size, const Rates& rates) {
  return size.flops / rates.flops + size.values * rates.value_bytes / rates.bytes;
}

/// What replicas add to a step: two sums for each batch norm that trains, which the step must wait for. On a
/// GPU they also lose the CUDA graph, so the host launches every kernel itself.
double replica_step_seconds(const network::Graph& graph, const Recipe& recipe, const Hardware& hardware) {
  constexpr double sum_seconds = 50e-6, launch_seconds_per_node = 40e-6;
  const auto norms = recipe.freeze_batch_norm
                         ? 0
                         : std::ranges::count(graph.nodes, &network::op::batch_norm, &network::Node::op);
  return 2 * sum_seconds * norms + (hardware.gpu ? launch_seconds_per_node * graph.nodes.size() : 0);
}

FitCost classical_cost(const Job& job, const Fit& fit, const Hardware& hardware) {
  const FoldRows& rows = job.folds[fit.fold];
  const double pixels = fit.classical->pixels ? double{1} * fit.height * fit.width : 256,
               train = rows.train.size();
  const bool forest = fit.classical->kind == "forest";
  const double drawn =
      fit.classical->max_samples > 0 ? std::min<double>(train, fit.classical->max_samples) : train;
  const double seconds = forest ? fit.classical->trees * drawn * std::sqrt(pixels) * 2e-8
                                : train * (rows.validation.size() + rows.test.size()) * pixels * 2e-11;
  return {.seconds = 0.05 + seconds / hardware.threads,
          .memory_bytes = static_cast<int64_t>(hardware.gpu ? 0 : std::min(train * pixels, 2e9)),
          .model_bytes = static_cast<int64_t>(forest ? fit.classical->trees * drawn * 4 : train * pixels)};
}

/// One eigendecomposition on the host, then some hundred passes over the features.
FitCost probe_cost(const Job& job, const Fit& fit, const Hardware& hardware) {
  constexpr double passes = 400, host_flops = 30e9;
  const network::Graph& head = job.networks[fit.neural->network].head;
  const double features = head.nodes[head.nodes.back().inputs[0]].shape.size(),
               outputs = head.nodes.back().shape.size(), values = features * job.targets.size();
  const Rates rates = rates_of({.threads = hardware.threads, .gpu = hardware.gpu, .bf16 = false});
  return {.seconds = 0.05 + 4 * std::pow(features, 3) / host_flops +
                     values * (2 * (features + passes * outputs) / rates.flops + passes * 4 / rates.bytes),
          .memory_bytes = static_cast<int64_t>(4 * values + 20 * features * features),
          .model_bytes = static_cast<int64_t>(4 * features * outputs)};
}

int64_t evaluations_of(const Job& job, const Fit& fit) {
  const FoldRows& rows = job.folds[fit.fold];
  return rows.validation.size() * fit.neural->recipe.epochs +
         rows.test.size() * fit.outputs.size() * (1 + fit.test_augment);
}

}  // namespace

FitCost cost_of(const Job& job, const Fit& fit, const Hardware& hardware) {
  if (fit.classical) return classical_cost(job, fit, hardware);
  if (fit.neural->probe) return probe_cost(job, fit, hardware);
  const Recipe& recipe = fit.neural->recipe;
  const Rates rates = rates_of(hardware);
  const network::Graph graph = network::trained_part(job.networks[fit.neural->network]);
  const Size size = size_of(graph, hardware);
  const double steps = double{1} * steps_per_epoch(job, fit) * recipe.epochs,
               forward = forward_seconds(size, rates);
  constexpr double update_bytes = 28, passes = 3;
  // At inference an activation is part of the layer before it. Training makes passes of its own over them.
  const double step = passes * forward + 15 * size.activated * rates.value_bytes / rates.bytes;
  const double updates = steps * size.parameters * update_bytes / rates.bytes,
               exchanges = steps * size.parameters * 4 / rates.link_bytes;
  const double state_bytes = size.parameters * (recipe.patience > 0 ? 16 : 12),
               model_bytes = size.parameters * 4 * fit.outputs.size();
  const double seconds = step * draws_per_epoch(job, fit) * recipe.epochs +
                         forward * evaluations_of(job, fit) + updates + model_bytes / disk_bytes_per_second +
                         0.05;
  // Half of the exchange hides behind the backward pass. What replicas add counts twice, since two of them
  // would have halved that share.
  const double serial = updates + exchanges / 2 + 2 * steps * replica_step_seconds(graph, recipe, hardware);
  return {.seconds = seconds,
          .serial = std::min(1.0, serial / seconds),
          .checkpoint_seconds = 0.1 + 2 * state_bytes / disk_bytes_per_second,
          .memory_bytes =
              static_cast<int64_t>(state_bytes + size.parameters * 12 +
                                   1.5 * size.values * rates.value_bytes * std::max(recipe.batch, 32)),
          .checkpoint_bytes = static_cast<int64_t>(state_bytes),
          .model_bytes = static_cast<int64_t>(model_bytes),
          .map_bytes = static_cast<int64_t>(size.values * rates.value_bytes)};
}

FrozenCost cost_of(const Job& job, const FrozenPrefix& frozen_prefix, const Hardware& hardware) {
  const Rates rates = rates_of(hardware);
  const Size size =
      size_of(frozen_prefix.graph, hardware,
              hardware.int8 ? network::int8_layers(frozen_prefix.graph) : network::LayerNames{});
  FrozenCost cost{.seconds_per_image = forward_seconds(size, rates),
                  .weight_bytes = static_cast<int64_t>(size.parameters * 4)};
  if (!frozen_prefix.has_layers()) return {};

  struct Usage {
    std::set<int> epochs, folds;
    double draws_per_image = 1;
  };
  std::map<std::string, Usage> usages;
  for (const int index : frozen_prefix.fits) {
    const Fit& fit = job.fits[index];
    const Recipe& recipe = fit.neural->recipe;
    const int64_t draws = draws_per_epoch(job, fit);
    cost.images_used += draws * recipe.epochs + evaluations_of(job, fit);
    if (changes_nothing(recipe.augment)) continue;
    Usage& usage = usages[example_key(fit)];
    usage.folds.insert(fit.fold);
    usage.draws_per_image =
        std::max(usage.draws_per_image, static_cast<double>(draws) / job.folds[fit.fold].train.size());
    for (int epoch = 0; epoch < recipe.epochs; ++epoch)
      usage.epochs.insert(repeats_examples(recipe.augment) ? 0 : recipe.first_epoch + epoch);
  }
  cost.images_computed = job.targets.size();
  for (const auto& [key, usage] : usages) {
    std::vector<bool> trained_on(job.targets.size());
    for (const int fold : usage.folds) {
      for (const int image : job.folds[fold].train) trained_on[image] = true;
    }
    cost.images_computed +=
        std::count(trained_on.begin(), trained_on.end(), true) * usage.draws_per_image * usage.epochs.size();
  }
  cost.images_computed = std::min(cost.images_computed, cost.images_used);
  cost.feature_bytes = cost.images_computed * frozen_prefix.values * rates.value_bytes;
  return cost;
}

bool worth_storing(const FrozenPrefix& frozen_prefix, const Hardware& hardware) {
  const Rates rates = rates_of(hardware);
  return frozen_prefix.flops / rates.flops >
         2 * frozen_prefix.values * rates.value_bytes / disk_bytes_per_second;
}

int64_t kept_feature_bytes(const Resources& resources, const Hardware& hardware) {
  return hardware.gpu ? hardware.memory_bytes / 5
                      : std::min(resources.cache_bytes, hardware.memory_bytes / 3);
}

}  // namespace consilium::study
