#pragma once

#include <list>

#include "trainer/training/fit_trainer.h"

namespace consilium::trainer {

/// The end of one fit's epoch, in steps that several fits take side by side: validate, decide,
/// predict, save, conclude. The fit changes only in the last, so a stop before it loses nothing.
class EpochEnd {
 public:
  explicit EpochEnd(FitTrainer& fit_trainer);

  Scorer& validation() { return validation_; }
  /// After validation() has scored. Returns what must score next, for the models that are due.
  std::vector<Scorer*> decide();
  /// Writes those models. Safe beside other fits' calls.
  void save() const;

  enum class Outcome { GoesOn, Finished, Diverged };
  Outcome conclude();

  FitTrainer& fit_trainer() const { return fit_trainer_; }

 private:
  struct Due {
    FitTrainer::State state;
    std::vector<study::Output> outputs;
    std::optional<Scorer> scorer;
    bool scores_validation = false;  ///< If not, the epoch's own validation serves.
  };

  void add_due(FitTrainer::State state, std::vector<study::Output> outputs);
  study::ModelScores scores_of(const Due& due) const;
  void report() const;

  FitTrainer& fit_trainer_;
  const study::FoldRows& rows_;
  std::shared_ptr<const Inference> current_;
  Scorer validation_;
  at::Tensor validated_;
  TrainingState next_;
  bool improved_ = false;
  Outcome outcome_ = Outcome::GoesOn;
  std::list<Due> due_;
};

}  // namespace consilium::trainer
