#include "trainer/training/fit_trainer.h"

#include <algorithm>
#include <cmath>

#include "network/blocks.h"
#include "study/fits/learning_rate.h"
#include "trainer/training/first_weights.h"

namespace consilium::trainer {

FitTrainer::FitTrainer(const Context& context, int fit, Replicas* replicas)
    : context_(context),
      index_(fit),
      replicas_(replicas),
      stream_(context.device.place),
      steps_(study::steps_per_epoch(context.job, this->fit())),
      first_update_(std::llround(context.fit_group.from * steps_ * recipe().epochs)),
      last_update_(std::llround(context.fit_group.until * steps_ * recipe().epochs)) {
  const auto guard = stream_.enter();
  const study::Fit& own = this->fit();
  const network::Network& network = context.job.networks[own.neural->network];
  network::Graph graph = network::trained_part(network);
  const int first_of_head = graph.nodes.size() - (network.head.nodes.size() - network.trunks.size());
  learner_.emplace(
      std::move(graph), first_weights(context.job, own, context.device.place), context.device,
      Learner::Options{.recipe = recipe(),
                       .class_weights = study::loss_weights(context.job, own),
                       .link = context.job.targets.link(),
                       .first_live_norm = recipe().freeze_batch_norm ? first_of_head : 0,
                       .key = Key(own.seed).with("dropout").with(own.member).with(own.fold).with(own.phase),
                       .replicas = replicas,
                       .rank = context.assignment.group.rank(),
                       .replica_count = context.assignment.group.size(),
                       .cuda_graph = context.resources.cuda_graphs,
                       .depths = network::depths_below_head(network)});
  if (const auto checkpoint = read_checkpoint(study::checkpoint_path(context.job, own))) restore(*checkpoint);
}

void FitTrainer::restore(const Checkpoint& checkpoint) {
  training_state_ = checkpoint.training_state;
  for (const auto& [name, tensor] : learner_->state()) {
    tensor.copy_(checkpoint.state.at(name));
  }
  learner_->parameters().refresh();
  if (checkpoint.state.contains("best"))
    best_ = checkpoint.state.at("best").to(context_.device.floats(), /*non_blocking=*/false, /*copy=*/true);
}

double FitTrainer::done() const {
  return std::clamp(
      static_cast<double>(updates() - first_update_) / std::max<int64_t>(1, last_update_ - first_update_),
      0.0, 1.0);
}

Reader FitTrainer::training(Loaders& loaders) {
  const size_t batch = recipe().batch;
  Reader reader{.draws = study::epoch_draws(context_.job, fit(), member_epoch()),
                .batch = batch,
                .next = training_state_.step * batch};
  reader.draws.resize(
      std::min(reader.draws.size(), reader.next + std::max<int64_t>(0, last_update_ - updates()) * batch));
  reader.consume = [this, loader = loaders.training(index_, member_epoch()),
                    all_weights = study::image_weights(context_.job, fit())](
                       std::span<const study::Example> examples, size_t) {
    const auto guard = stream_.enter();
    const auto [begin, count] = learner_->share(examples.size());
    loader.fill(examples.subspan(begin, count), learner_->inputs(), stream_);
    std::vector<int> images(examples.size());
    std::ranges::transform(examples, images.begin(), &study::Example::image);
    std::vector<float> weights(all_weights.empty() ? 0 : images.size());
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = all_weights[images[i]];
    rate_ = study::learning_rate(recipe(), training_state_.epoch, training_state_.step, steps_);
    learner_->step(study::targets_of(context_.job, fit(), images), rate_, updates(), weights);
    ++training_state_.step;
    stream_.limit_queue();
  };
  return reader;
}

double FitTrainer::epoch_loss() {
  const auto guard = stream_.enter();
  training_state_.loss += learner_->take_loss();
  return training_state_.loss / study::draws_per_epoch(context_.job, fit());
}

std::shared_ptr<const Inference> FitTrainer::inference(State state) const {
  const auto guard = stream_.enter();
  return std::make_shared<Inference>(learner_->graph(), learner_->parameters().weights(values(state)),
                                     context_.device, learner_->inputs()[0].size(0));
}

Scorer FitTrainer::scorer(std::shared_ptr<const Inference> inference, std::vector<int> images,
                          int test_augment) const {
  return {{context_, index_, learner_->graph(), stream_, replicas_},
          std::move(inference),
          std::move(images),
          study::test_augmentations(fit().seed, test_augment)};
}

Weights FitTrainer::weights(State state) const {
  const auto guard = stream_.enter();
  return learner_->parameters().weights(values(state).cpu());
}

void FitTrainer::next_epoch(TrainingState training_state, bool keep_as_best) {
  const auto guard = stream_.enter();
  if (keep_as_best) best_ = values(State::Current).clone();
  training_state_ = std::move(training_state);
}

void FitTrainer::save_checkpoint() {
  const auto guard = stream_.enter();
  training_state_.loss += learner_->take_loss();
  if (!context_.leads()) return;
  // JSON has no NaN. The weights of a fit that has diverged show it again in the next step.
  if (!std::isfinite(training_state_.loss)) training_state_.loss = 0;
  Checkpoint checkpoint{training_state_, learner_->state()};
  if (best_.defined()) checkpoint.state["best"] = best_;
  write_checkpoint(study::checkpoint_path(context_.job, fit()), checkpoint);
}

}  // namespace consilium::trainer
