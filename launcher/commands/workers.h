#pragma once

#include "run/workers.h"

namespace consilium::launcher {

/// The workers that this process can start, here or in its Slurm allocation.
run::Workers own_workers();

}  // namespace consilium::launcher
