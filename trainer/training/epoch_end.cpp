#include "trainer/training/epoch_end.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "targets/auroc.h"
#include "trainer/training/save_model.h"

namespace consilium::trainer {
namespace {

using State = FitTrainer::State;

study::EpochRecord record_of(FitTrainer& fit_trainer, const at::Tensor& log_probabilities,
                             const std::vector<int>& images) {
  study::EpochRecord record{fit_trainer.member_epoch() + 1, fit_trainer.epoch_loss()};
  const targets::Targets truth = study::targets_of(fit_trainer.context().job, fit_trainer.fit(), images);
  const at::Tensor probabilities = log_probabilities.exp();
  const double decisions = std::max<int64_t>(truth.decisions(), 1);
  for (size_t row = 0; row < truth.size(); ++row) {
    const size_t start = row * truth.width();
    const double* logs = log_probabilities.const_data_ptr<double>() + start;
    record.validation_loss -= truth.log_likelihood(row, [&](int column) { return logs[column]; }) / decisions;
    record.validation_score +=
        truth.right_decisions(row, probabilities.const_data_ptr<double>() + start) / decisions;
  }
  // Most findings are rare, so a model that calls none would be very accurate.
  if (truth.link() == targets::Link::sigmoid && std::isfinite(record.validation_loss))
    record.validation_score = targets::mean_auroc(
        truth, std::span(log_probabilities.const_data_ptr<double>(), log_probabilities.numel()));
  return record;
}

std::vector<float> probabilities(const at::Tensor& log_probabilities) {
  const at::Tensor values = log_probabilities.exp().contiguous();
  return {values.const_data_ptr<double>(), values.const_data_ptr<double>() + values.numel()};
}

}  // namespace

EpochEnd::EpochEnd(FitTrainer& fit_trainer)
    : fit_trainer_(fit_trainer),
      rows_(fit_trainer.context().job.folds[fit_trainer.fit().fold]),
      current_(fit_trainer.inference(State::Current)),
      validation_(fit_trainer.scorer(current_, rows_.validation, 0)) {}

std::vector<Scorer*> EpochEnd::decide() {
  validated_ = validation_.log_probabilities();
  const study::EpochRecord record = record_of(fit_trainer_, validated_, rows_.validation);
  const study::Recipe& recipe = fit_trainer_.recipe();
  next_ = fit_trainer_.training_state();
  next_ = {next_.epoch + 1, 0, 0, next_.best_loss, next_.best_epoch, next_.result};
  next_.result.history.push_back(record);
  if (!std::isfinite(record.loss) || !std::isfinite(record.validation_loss)) {
    outcome_ = Outcome::Diverged;
    return {};
  }
  const bool watches = recipe.patience > 0 && !rows_.validation.empty();
  improved_ = watches && record.validation_loss < next_.best_loss;
  if (improved_) std::tie(next_.best_loss, next_.best_epoch) = std::pair(record.validation_loss, next_.epoch);
  const bool ends =
      next_.epoch == recipe.epochs || (watches && next_.epoch - next_.best_epoch >= recipe.patience);
  if (ends) outcome_ = Outcome::Finished;

  std::map<State, std::vector<study::Output>> due;
  for (const study::Output& output : fit_trainer_.fit().outputs) {
    if (output.epoch == record.epoch) {
      due[State::Current].push_back(output);
    } else if (ends && (output.epoch == 0 || output.epoch > record.epoch)) {
      due[watches && !improved_ ? State::Best : State::Current].push_back(output);
    }
  }
  std::vector<Scorer*> scorers;
  for (auto& [state, outputs] : due) {
    add_due(state, std::move(outputs));
    if (due_.back().scorer) scorers.push_back(&*due_.back().scorer);
  }
  current_.reset();
  return scorers;
}

void EpochEnd::add_due(State state, std::vector<study::Output> outputs) {
  const int test_augment = fit_trainer_.fit().test_augment;
  Due& due =
      due_.emplace_back(state, std::move(outputs), std::nullopt, state == State::Best || test_augment > 0);
  if (std::ranges::none_of(due.outputs, &study::Output::predicts)) return;
  std::vector<int> images = rows_.test;
  if (due.scores_validation) images.insert(images.end(), rows_.validation.begin(), rows_.validation.end());
  due.scorer.emplace(fit_trainer_.scorer(state == State::Best ? fit_trainer_.inference(state) : current_,
                                         images, test_augment));
}

study::ModelScores EpochEnd::scores_of(const Due& due) const {
  const at::Tensor scored = due.scorer->log_probabilities();
  return {
      .validation = probabilities(due.scores_validation ? scored.slice(0, rows_.test.size()) : validated_),
      .test = probabilities(scored.slice(0, 0, rows_.test.size()))};
}

void EpochEnd::save() const {
  for (const Due& due : due_) {
    const Weights weights = fit_trainer_.weights(due.state);
    for (const study::Output& output : due.outputs)
      save_model(fit_trainer_.context(), fit_trainer_.index(), output, weights);
  }
}

EpochEnd::Outcome EpochEnd::conclude() {
  const Context& context = fit_trainer_.context();
  study::FitResult& result = next_.result;
  for (const Due& due : due_) {
    if (!due.scorer) continue;
    study::ModelScores scores = scores_of(due);
    if (!std::ranges::all_of(scores.test, [](float p) { return std::isfinite(p); }))
      outcome_ = Outcome::Diverged;
    for (const study::Output& output : due.outputs) {
      scores.model = output.model;
      if (output.predicts) result.scores.push_back(scores);
    }
  }
  result = {result.scores,
            result.history,
            context.assignment.group.size(),
            at::get_num_threads(),
            precision_of(context, fit_trainer_.index()),
            context.device.name()};
  if (context.leads()) {
    report();
    if (outcome_ == Outcome::Finished) study::write_result(context.job, fit_trainer_.fit(), result);
    if (outcome_ != Outcome::GoesOn) fs::remove(study::checkpoint_path(context.job, fit_trainer_.fit()));
  }
  fit_trainer_.next_epoch(next_, improved_ && outcome_ == Outcome::GoesOn);
  return outcome_;
}

void EpochEnd::report() const {
  const Context& context = fit_trainer_.context();
  const study::EpochRecord& record = next_.result.history.back();
  const bool has_findings = context.job.targets.link() == targets::Link::sigmoid;
  nlohmann::json event{{"job", context.job.name},
                       {"member", fit_trainer_.fit().member},
                       {"fold", fit_trainer_.fit().fold},
                       {"epoch", record.epoch}};
  if (outcome_ == Outcome::Diverged) {
    event.update({{"event", "fit_failed"},
                  {"error", std::format("the loss diverged in epoch {}; lower its lr", record.epoch)}});
  } else {
    event.update({{"event", "epoch"},
                  {"loss", record.loss},
                  {"validation_loss", record.validation_loss},
                  {has_findings ? "validation_auroc" : "validation_accuracy", record.validation_score},
                  {"lr", fit_trainer_.rate()}});
  }
  context.assignment.record(event);
}

}  // namespace consilium::trainer
