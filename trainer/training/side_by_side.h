#pragma once

#include <vector>

#include "trainer/engine/replicas.h"
#include "trainer/training/context.h"

namespace consilium::trainer {

/// Trains neural fits together, epoch by epoch, through the task's share of their steps. Saves checkpoints
/// from time to time, at the end of the share, and before it throws cluster::Stopped. `progress` takes the
/// share done. Returns the fits that diverged.
std::vector<int> train_side_by_side(const Context& context, const std::vector<int>& fits, Replicas* replicas,
                                    const std::function<void(double)>& progress);

}  // namespace consilium::trainer
