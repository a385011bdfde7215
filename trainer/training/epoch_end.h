#pragma once

#include <list>

#include "trainer/training/trainee.h"

namespace consilium::trainer {

/// The end of one trainee's epoch, in steps that several trainees take side by side: validate, decide,
/// predict, save, conclude. The trainee changes only in the last, so a stop before it loses nothing.
class EpochEnd {
 public:
  explicit EpochEnd(Trainee& trainee);

  Scorer& validation() { return validation_; }
  /// After validation() has scored. Returns what must score next, for the models that are due.
  std::vector<Scorer*> decide();
  /// Writes those models. Safe beside other trainees' calls.
  void save() const;

  enum class Outcome { GoesOn, Finished, Diverged };
  Outcome conclude();

  Trainee& trainee() const { return trainee_; }

 private:
  struct Due {
    Trainee::State state;
    std::vector<Output> outputs;
    std::optional<Scorer> scorer;
    bool scores_validation = false;  ///< If not, the epoch's own validation serves.
  };

  void add_due(Trainee::State state, std::vector<Output> outputs);
  ModelScores scores_of(const Due& due) const;
  void report() const;

  Trainee& trainee_;
  const FoldRows& rows_;
  std::shared_ptr<const Inference> current_;
  Scorer validation_;
  at::Tensor validated_;
  Standing next_;
  bool improved_ = false;
  Outcome outcome_ = Outcome::GoesOn;
  std::list<Due> due_;
};

}  // namespace consilium::trainer
