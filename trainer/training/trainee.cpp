#include "trainer/training/trainee.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "trainer/model/learning_rate.h"
#include "trainer/training/first_weights.h"

namespace consilium::trainer {
namespace {

std::vector<float> class_weights(const Job& job, const Fit& fit) {
  const auto counts = class_draws(job, fit);
  const double even = std::reduce(counts.begin(), counts.end(), 0.0) / counts.size();
  std::vector<float> weights(counts.size(), 1);
  for (size_t label = 0; fit.neural->recipe.class_weights && label < counts.size(); ++label) {
    weights[label] = even / std::max<int64_t>(counts[label], 1);
  }
  return weights;
}

}  // namespace

Trainee::Trainee(const Context& context, int fit, Replicas* replicas)
    : context_(context),
      index_(fit),
      replicas_(replicas),
      lane_(context.device.place),
      steps_(steps_per_epoch(context.job, this->fit())),
      first_update_(std::llround(context.cohort.from * steps_ * recipe().epochs)),
      last_update_(std::llround(context.cohort.until * steps_ * recipe().epochs)) {
  const auto guard = lane_.enter();
  const Fit& own = this->fit();
  const Network& network = context.job.networks[own.neural->network];
  Graph graph = trained_part(network);
  const int first_of_head = graph.nodes.size() - (network.head.nodes.size() - network.trunks.size());
  learner_.emplace(
      std::move(graph), first_weights(context.job, own, context.device.place), context.device,
      Learner::Options{.recipe = recipe(),
                       .class_weights = class_weights(context.job, own),
                       .first_live_norm = recipe().freeze_batch_norm ? first_of_head : 0,
                       .key = Key(own.seed).with("dropout").with(own.member).with(own.fold).with(own.phase),
                       .replicas = replicas,
                       .rank = context.assignment.group.rank(),
                       .replica_count = context.assignment.group.size(),
                       .cuda_graph = context.resources.cuda_graphs});
  if (const auto checkpoint = read_checkpoint(checkpoint_path(context.job, own))) restore(*checkpoint);
}

void Trainee::restore(const Checkpoint& checkpoint) {
  standing_ = checkpoint.standing;
  for (const auto& [name, tensor] : learner_->state()) tensor.copy_(checkpoint.state.at(name));
  learner_->parameters().refresh();
  if (checkpoint.state.contains("best"))
    best_ = checkpoint.state.at("best").to(context_.device.floats(), /*non_blocking=*/false, /*copy=*/true);
}

double Trainee::done() const {
  return std::clamp(
      static_cast<double>(updates() - first_update_) / std::max<int64_t>(1, last_update_ - first_update_),
      0.0, 1.0);
}

Reader Trainee::training(Supplies& supplies) {
  const size_t batch = recipe().batch;
  Reader reader{.draws = epoch_draws(context_.job, fit(), member_epoch()),
                .batch = batch,
                .next = standing_.step * batch};
  reader.draws.resize(
      std::min(reader.draws.size(), reader.next + std::max<int64_t>(0, last_update_ - updates()) * batch));
  reader.consume = [this, supply = supplies.training(index_, member_epoch())](std::span<const View> views,
                                                                              size_t) {
    const auto guard = lane_.enter();
    const auto [begin, count] = learner_->share(views.size());
    supply.fill(views.subspan(begin, count), learner_->inputs(), lane_);
    std::vector<int> labels(views.size());
    std::ranges::transform(views, labels.begin(),
                           [&](const View& view) { return label_of(context_.job, fit(), view.image); });
    rate_ = learning_rate(recipe(), standing_.epoch, standing_.step, steps_);
    learner_->step(labels, rate_, updates());
    ++standing_.step;
  };
  return reader;
}

double Trainee::epoch_loss() {
  const auto guard = lane_.enter();
  standing_.loss += learner_->take_loss();
  const auto counts = class_draws(context_.job, fit());
  return standing_.loss / std::reduce(counts.begin(), counts.end());
}

std::shared_ptr<const Inference> Trainee::inference(State state) const {
  const auto guard = lane_.enter();
  return std::make_shared<Inference>(learner_->graph(), learner_->parameters().weights(values(state)),
                                     context_.device, learner_->inputs()[0].size(0));
}

Scorer Trainee::scorer(std::shared_ptr<const Inference> inference, std::vector<int> images,
                       int extra_views) const {
  return {{context_, index_, learner_->graph(), lane_, replicas_},
          std::move(inference),
          std::move(images),
          test_changes(fit().seed, extra_views)};
}

Weights Trainee::weights(State state) const {
  const auto guard = lane_.enter();
  return learner_->parameters().weights(values(state).cpu());
}

void Trainee::next_epoch(Standing standing, bool keep_as_best) {
  const auto guard = lane_.enter();
  if (keep_as_best) best_ = values(State::Current).clone();
  standing_ = std::move(standing);
}

void Trainee::save_checkpoint() {
  const auto guard = lane_.enter();
  standing_.loss += learner_->take_loss();
  if (!context_.leads()) return;
  // JSON has no NaN. The weights of a fit that has diverged show it again in the next step.
  if (!std::isfinite(standing_.loss)) standing_.loss = 0;
  Checkpoint checkpoint{standing_, learner_->state()};
  if (best_.defined()) checkpoint.state["best"] = best_;
  write_checkpoint(checkpoint_path(context_.job, fit()), checkpoint);
}

}  // namespace consilium::trainer
