#pragma once

#include <string>

#include "study/plan/plan.h"

namespace consilium::run {

/// What `run --dry-run` prints: the tasks, what they share, and estimates of time, memory and disk.
std::string plan_text(const study::Work& work, const study::Hardware& hardware);

}  // namespace consilium::run
