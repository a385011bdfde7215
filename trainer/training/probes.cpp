#include "trainer/training/probes.h"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "study/fits/example_lists.h"
#include "study/fits/fit_result.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/link.h"
#include "trainer/training/loaders.h"
#include "trainer/training/logistic.h"
#include "trainer/training/save_model.h"

namespace consilium::trainer {
namespace {

using Linear = LogisticRegression::Linear;

/// Float32 [images, features] of a fold's three parts, in their order.
struct Features {
  at::Tensor train, validation, test;
};

Features features_of(const Context& context, int index, Loaders& loaders, const Stream& stream) {
  constexpr size_t batch = 256;
  const study::Fit& fit = context.job.fits[index];
  const study::FoldRows& rows = context.job.folds[fit.fold];
  // Shared features must be read in their list's order.
  const std::vector<uint64_t> order = study::evaluation_order(context.job);
  std::vector<std::pair<int, int64_t>> wanted;
  for (const auto* part : {&rows.train, &rows.validation, &rows.test})
    for (const int image : *part) wanted.emplace_back(image, wanted.size());
  std::ranges::sort(wanted, {}, [&](const auto& entry) { return order[entry.first]; });

  const Loader loader = loaders.evaluation(index, 0);
  const std::vector<at::Tensor> inputs =
      new_inputs(network::trained_part(context.job.networks[fit.neural->network]), batch, context.device);
  at::Tensor all = at::empty({std::ssize(wanted), at::cat(inputs, 3).size(3)}, context.device.floats());
  for (size_t begin = 0; begin < wanted.size(); begin += batch) {
    std::vector<study::Example> examples;
    std::vector<int64_t> places;
    for (const auto& [image, place] :
         std::span(wanted).subspan(begin, std::min(batch, wanted.size() - begin))) {
      examples.push_back({image});
      places.push_back(place);
    }
    loader.fill(examples, inputs, stream);
    all.index_copy_(0, at::tensor(places).to(all.device()),
                    at::cat(inputs, 3).flatten(1).narrow(0, 0, std::ssize(places)).to(at::kFloat));
  }
  const auto parts =
      all.split_with_sizes({std::ssize(rows.train), std::ssize(rows.validation), std::ssize(rows.test)});
  return {parts[0], parts[1], parts[2]};
}

at::Tensor logits_of(const Linear& model, const at::Tensor& features) {
  return at::linear(features, model.weight, model.bias).to(at::kDouble);
}

struct Solved {
  Linear model;
  double penalty = 0, validation_loss = INFINITY;
};

/// Tries penalties from the strongest down, until two in a row have not lowered the validation loss.
Solved solve(const Context& context, const study::Fit& fit, const Features& features, const Tick& tick) {
  const study::Job& job = context.job;
  const study::FoldRows& rows = job.folds[fit.fold];
  const std::vector<float> weights = study::loss_weights(job, fit);
  const targets::Targets truth = study::targets_of(job, fit, rows.validation);
  const LogLoss on_validation(truth, weights, context.device.place);
  LogisticRegression regression(features.train,
                                {study::targets_of(job, fit, rows.train), weights, context.device.place});
  const auto solved_at = [&](double penalty) {
    Linear model = regression.solve(penalty, tick);
    const double loss = on_validation(logits_of(model, features.validation));
    return Solved{std::move(model), penalty, loss / std::max<int64_t>(truth.decisions(), 1)};
  };
  if (fit.neural->probe->penalty > 0) return solved_at(fit.neural->probe->penalty);
  constexpr double unvalidated_penalty = 10;
  if (truth.decisions() == 0) return solved_at(unvalidated_penalty);

  constexpr int weakest = -4;
  const auto penalty_at = [](int half_decades) { return std::pow(10, half_decades / 2.0); };
  const int strongest = static_cast<int>(std::ceil(2 * std::log10(10.0 * rows.train.size())));
  Solved best = solved_at(penalty_at(strongest));
  for (int next = strongest - 1, misses = 0; next >= weakest && misses < 2; --next) {
    Solved other = solved_at(penalty_at(next));
    misses = other.validation_loss < best.validation_loss ? 0 : misses + 1;
    if (misses == 0) best = std::move(other);
  }
  return best;
}

void save(const Context& context, int index, const Linear& model, const Features& features) {
  const study::Fit& fit = context.job.fits[index];
  const std::string& layer = context.job.networks[fit.neural->network].head.nodes.back().name;
  save_frozen(context, index);
  save_model(context, index, fit.outputs.at(0),
             {{layer + ".weight", model.weight.cpu()}, {layer + ".bias", model.bias.cpu()}});
  const auto scores = [&](const at::Tensor& part) {
    const at::Tensor values = probabilities_of(logits_of(model, part), context.job.targets.link()).cpu();
    return std::vector<float>(values.const_data_ptr<double>(),
                              values.const_data_ptr<double>() + values.numel());
  };
  study::write_result(context.job, fit,
                      {.scores = {{fit.outputs[0].model, scores(features.validation), scores(features.test)}},
                       .threads = at::get_num_threads(),
                       .precision = precision_of(context, index),
                       .device = context.device.name()});
}

bool is_finite(const Features& features) {
  return std::ranges::all_of(std::array{features.train, features.validation, features.test},
                             [](const at::Tensor& part) { return std::isfinite(part.sum().item<float>()); });
}

}  // namespace

size_t fit_probes(const Context& context, const std::vector<int>& fits) {
  if (fits.empty()) return 0;
  size_t done = 0, failed = 0;
  const Tick tick = [&] {
    context.assignment.progress(static_cast<double>(done) / context.fit_group.fits.size());
    if (cluster::stop_requested()) throw cluster::Stopped();
  };
  Loaders loaders(context, fits, tick);
  const Stream stream(context.device.place);
  const auto guard = stream.enter();
  for (; done < fits.size(); ++done) {
    const study::Fit& fit = context.job.fits[fits[done]];
    const Features features = features_of(context, fits[done], loaders, stream);
    nlohmann::json event{{"job", context.job.name}, {"member", fit.member}, {"fold", fit.fold}};
    if (is_finite(features)) {
      const Solved solved = solve(context, fit, features, tick);
      save(context, fits[done], solved.model, features);
      event.update(
          {{"event", "probe"}, {"penalty", solved.penalty}, {"validation_loss", solved.validation_loss}});
    } else {
      event.update({{"event", "fit_failed"}, {"error", "its features are not finite; check its weights"}});
      ++failed;
    }
    context.assignment.record(event);
  }
  return failed;
}

}  // namespace consilium::trainer
