#include "trainer/training/side_by_side.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <list>

#include "base/parallel.h"
#include "trainer/training/epoch_end.h"
#include "trainer/training/save_model.h"

namespace consilium::trainer {
namespace {

using Clock = std::chrono::steady_clock;

/// Beside the training on a GPU, which leaves the host idle. On a CPU, when the result is first awaited.
std::shared_future<void> start_saving_frozen(const Context& context, const std::vector<int>& fits) {
  const auto when = context.device.place.is_cuda() ? std::launch::async : std::launch::deferred;
  return std::async(when, [&context, fits] {
    for (const int fit : fits) save_frozen(context, fit);
  });
}

class Session {
 public:
  Session(const Context& context, const std::vector<int>& fits, Replicas* replicas,
          std::function<void(double)> progress)
      : context_(context),
        count_(fits.size()),
        progress_(std::move(progress)),
        loaders_(context, fits, [this] { tick(); }) {
    if (context.leads()) frozen_saved_ = start_saving_frozen(context, fits);
    for (const int fit : fits) {
      fit_trainers_.emplace_back(context, fit, replicas);
      progress_(0);
    }
  }

  std::vector<int> run() {
    try {
      for (auto now = furthest_behind(); !now.empty(); now = furthest_behind()) {
        train_epoch(now);
        std::erase_if(now, [](const FitTrainer* fit_trainer) { return !fit_trainer->ends_epoch(); });
        end_epoch(now);
      }
    } catch (const cluster::Stopped&) {
      save_checkpoints();
      throw;
    }
    save_checkpoints();
    return diverged_;
  }

 private:
  std::vector<FitTrainer*> furthest_behind() {
    std::map<int, std::vector<FitTrainer*>> by_epoch;
    for (FitTrainer& fit_trainer : fit_trainers_) {
      if (!fit_trainer.is_paused()) by_epoch[fit_trainer.member_epoch()].push_back(&fit_trainer);
    }
    return by_epoch.empty() ? std::vector<FitTrainer*>() : by_epoch.begin()->second;
  }

  void train_epoch(const std::vector<FitTrainer*>& fit_trainers) {
    std::vector<Reader> readers;
    readers.reserve(fit_trainers.size());
    for (FitTrainer* fit_trainer : fit_trainers) readers.push_back(fit_trainer->training(loaders_));
    interleave(std::move(readers), [this] { between_batches(); });
  }

  void end_epoch(const std::vector<FitTrainer*>& fit_trainers) {
    std::vector<std::unique_ptr<EpochEnd>> ends;
    std::vector<Scorer*> validating, predicting;
    validating.reserve(fit_trainers.size());
    for (FitTrainer* fit_trainer : fit_trainers)
      validating.push_back(&ends.emplace_back(std::make_unique<EpochEnd>(*fit_trainer))->validation());
    score(validating, loaders_, [this] { between_batches(); });
    for (const auto& end : ends) std::ranges::copy(end->decide(), std::back_inserter(predicting));
    score(predicting, loaders_, [this] { between_batches(); });
    if (context_.leads()) {
      frozen_saved_.get();
      parallel_for(ends.size(), [&](size_t i) { ends[i]->save(); });
    }
    for (auto& end : ends) {
      const EpochEnd::Outcome outcome = end->conclude();
      const FitTrainer* fit_trainer = &end->fit_trainer();
      end.reset();
      if (outcome == EpochEnd::Outcome::Diverged) diverged_.push_back(fit_trainer->index());
      if (outcome != EpochEnd::Outcome::GoesOn)
        fit_trainers_.remove_if([&](const FitTrainer& other) { return &other == fit_trainer; });
    }
  }

  void report_progress() const {
    double left = 0;
    for (const FitTrainer& fit_trainer : fit_trainers_) left += 1 - fit_trainer.done();
    progress_(1 - left / count_);
  }

  /// Replicas reach this at different times, so only a worker alone may stop here.
  void tick() const {
    report_progress();
    if (context_.assignment.group.size() == 1 && cluster::stop_requested()) throw cluster::Stopped();
  }

  void between_batches() {
    report_progress();
    const bool overdue =
        Clock::now() - saved_at_ > std::chrono::duration<double>(context_.resources.checkpoint_seconds);
    std::array<float, 2> votes{static_cast<float>(cluster::stop_requested()), static_cast<float>(overdue)};
    context_.assignment.group.sum(votes);
    if (votes[0] > 0) throw cluster::Stopped();
    if (votes[1] > 0) save_checkpoints();
  }

  void save_checkpoints() {
    std::vector<FitTrainer*> all;
    for (FitTrainer& fit_trainer : fit_trainers_) all.push_back(&fit_trainer);
    parallel_for(all.size(), [&](size_t i) { all[i]->save_checkpoint(); });
    saved_at_ = Clock::now();
  }

  const Context& context_;
  size_t count_;
  std::function<void(double)> progress_;
  Loaders loaders_;
  std::shared_future<void> frozen_saved_;
  std::list<FitTrainer> fit_trainers_;
  std::vector<int> diverged_;
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace

std::vector<int> train_side_by_side(const Context& context, const std::vector<int>& fits, Replicas* replicas,
                                    const std::function<void(double)>& progress) {
  return Session(context, fits, replicas, progress).run();
}

}  // namespace consilium::trainer
