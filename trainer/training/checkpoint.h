#pragma once

#include <limits>
#include <optional>

#include "trainer/engine/weights.h"
#include "trainer/model/fit_result.h"

namespace consilium::trainer {

/// How far a fit has come. Every draw and the learning rate follow from this alone.
struct Standing {
  int epoch = 0;    ///< Of the phase.
  int step = 0;     ///< In the epoch. All of them, when only its evaluation is left.
  double loss = 0;  ///< Summed over the epoch's images so far.
  double best_loss = std::numeric_limits<double>::max();
  int best_epoch = 0;
  FitResult result;
};

struct Checkpoint {
  Standing standing;
  Weights state;
};

void write_checkpoint(const fs::path& path, const Checkpoint& checkpoint);
/// The tensors map the file.
std::optional<Checkpoint> read_checkpoint(const fs::path& path);

}  // namespace consilium::trainer
