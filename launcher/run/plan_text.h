#pragma once

#include <string>

#include "trainer/plan/cohorts.h"

namespace consilium::launcher {

/// What `run --dry-run` prints: the tasks, what they share, and estimates of time, memory and disk.
std::string plan_text(const trainer::Work& work, const trainer::Hardware& hardware);

}  // namespace consilium::launcher
