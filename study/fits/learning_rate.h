#pragma once

#include "study/fits/job.h"

namespace consilium::study {

/// The rate at `step` of the `steps` in the phase's epoch `epoch`. Both count from 0.
double learning_rate(const Recipe& recipe, int epoch, int step, int steps);

}  // namespace consilium::study
