#pragma once

#include <string>
#include <vector>

#include "study/fits/job.h"

namespace consilium::run {

/// What must be made again because files of a run are missing or damaged.
struct LostWork {
  std::vector<std::string> fits;  ///< The keys of those that were finished, or had a checkpoint.
  std::vector<fs::path> damaged;
  std::vector<fs::path> useless;  ///< The results and checkpoints of `fits`.
};

/// Reads every result, checkpoint and model file of the job, and changes none. One of a newer format is an
/// InputError.
LostWork find_lost_work(const study::Job& job);

/// So that the workers make them again.
void remove_files(const LostWork& lost);

/// Lines for the user. Empty if nothing is lost.
std::string lost_work_text(const LostWork& lost);

}  // namespace consilium::run
