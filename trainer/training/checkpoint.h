#pragma once

#include <limits>
#include <optional>

#include "study/fits/fit_result.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// How far a fit has come. Every draw and the learning rate follow from this alone.
struct TrainingState {
  int epoch = 0;    ///< Of the phase.
  int step = 0;     ///< In the epoch. All of them, when only its evaluation is left.
  double loss = 0;  ///< Summed over the epoch's images so far.
  double best_loss = std::numeric_limits<double>::max();
  int best_epoch = 0;
  study::FitResult result;
};

struct Checkpoint {
  TrainingState training_state;
  Weights state;
};

void write_checkpoint(const fs::path& path, const Checkpoint& checkpoint);
/// The tensors map the file.
std::optional<Checkpoint> read_checkpoint(const fs::path& path);

}  // namespace consilium::trainer
