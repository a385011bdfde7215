#pragma once

#include "cluster/gpus.h"
#include "launcher/doctor/finding.h"

namespace consilium::launcher {

/// On this machine's driver and cards. `job_gpus` counts those of a Slurm job on several nodes.
Findings gpu_findings(const cluster::Gpus& gpus, int job_gpus, bool cuda_build);

}  // namespace consilium::launcher
