#pragma once

#include "trainer/engine/learner.h"
#include "trainer/training/checkpoint.h"
#include "trainer/training/scorer.h"

namespace consilium::trainer {

/// One fit in training, from its checkpoint if it has one, up to the end of its task's share.
class FitTrainer {
 public:
  FitTrainer(const Context& context, int fit, Replicas* replicas);

  const Context& context() const { return context_; }
  int index() const { return index_; }
  const study::Fit& fit() const { return context_.job.fits[index_]; }
  const study::Recipe& recipe() const { return fit().neural->recipe; }
  const TrainingState& training_state() const { return training_state_; }
  /// Counted from 0 over all the member's phases.
  int member_epoch() const { return recipe().first_epoch + training_state_.epoch; }
  double rate() const { return rate_; }

  /// Whether the epoch's steps are done, and its evaluation is next.
  bool ends_epoch() const { return training_state_.step == steps_; }
  /// Whether the rest belongs to a later task.
  bool is_paused() const { return updates() >= last_update_ && !ends_epoch(); }
  /// Of the task's share.
  double done() const;

  /// Takes the steps that are left of this epoch and this task.
  Reader training(Loaders& loaders);
  /// The mean over the epoch's images. Waits for the device.
  double epoch_loss();

  /// The weights now, or those kept by the last next_epoch() that said to keep them.
  enum class State { Current, Best };
  std::shared_ptr<const Inference> inference(State state) const;
  Scorer scorer(std::shared_ptr<const Inference> inference, std::vector<int> images, int test_augment) const;
  /// On the CPU. Valid until the next step.
  Weights weights(State state) const;

  void next_epoch(TrainingState training_state, bool keep_as_best);
  /// All replicas call it.
  void save_checkpoint();

 private:
  int64_t updates() const { return int64_t{training_state_.epoch} * steps_ + training_state_.step; }
  const at::Tensor& values(State state) const {
    return state == State::Best ? best_ : learner_->parameters().all();
  }
  void restore(const Checkpoint& checkpoint);

  const Context& context_;
  int index_;
  Replicas* replicas_;
  Stream stream_;
  int steps_;
  int64_t first_update_, last_update_;
  double rate_ = 0;
  TrainingState training_state_;
  std::optional<Learner> learner_;
  at::Tensor best_;
};

}  // namespace consilium::trainer
