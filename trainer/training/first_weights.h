#pragma once

#include "trainer/engine/weights.h"
#include "trainer/model/job.h"

namespace consilium::trainer {

/// The values of a trunk's frozen layers, named without the trunk's prefix.
Weights frozen_weights(const Job& job, const Fit& fit, int trunk, at::Device place);

/// The values that trained_part() starts from.
Weights first_weights(const Job& job, const Fit& fit, at::Device place);

}  // namespace consilium::trainer
