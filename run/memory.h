#pragma once

#include <string>

#include "run/machine.h"

namespace consilium::run {

/// Names a member that `workers` on this machine's CPUs cannot train within its memory, and the remedy. Empty
/// if there is none. It counts only what a step must hold at once, so a study that passes may still run out.
std::string lack_of_memory(const study::Work& work, const Machine& machine, int workers);

}  // namespace consilium::run
