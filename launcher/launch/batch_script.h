#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::launcher {

struct BatchJob {
  int nodes = 1, gpus_per_node = 0;
  int workers_per_node = 0;                   ///< 0: one for each GPU, or one if there is none.
  std::string launcher;                       ///< "srun", "mpirun", or empty for whichever works.
  std::vector<std::string> sbatch_arguments;  ///< They override what is derived from the rest.
  fs::path working_folder, run;               ///< Absolute. The log goes into `run`.
  std::vector<std::string> command;
};

/// slurm/template.sbatch, filled in. Whatever the words hold, they reach sbatch and the command as they are;
/// one that no #SBATCH line can hold is an InputError.
std::string batch_script(const BatchJob& job);

}  // namespace consilium::launcher
