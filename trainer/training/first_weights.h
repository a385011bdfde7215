#pragma once

#include "study/fits/job.h"
#include "trainer/engine/weights.h"

namespace consilium::trainer {

/// The values of a trunk's frozen layers, named without the trunk's prefix.
Weights frozen_weights(const study::Job& job, const study::Fit& fit, int trunk, at::Device place);

/// The values that trained_part() starts from.
Weights first_weights(const study::Job& job, const study::Fit& fit, at::Device place);

}  // namespace consilium::trainer
