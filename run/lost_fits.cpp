#include "run/lost_fits.h"

#include <algorithm>

#include "base/error.h"
#include "base/shared_files.h"
#include "network/model_file.h"
#include "study/fits/fit_result.h"

namespace consilium::run {
namespace {

bool has_model(const study::Job& job, const study::Fit& fit, const study::Output& output) {
  const fs::path file = job.run / study::model_path(fit, output);
  return exists_now(file) && (!fit.neural || std::ranges::all_of(network::shared_files(file), exists_now));
}

bool is_lost(const study::Job& job, const study::Fit& fit) {
  try {
    return study::read_result(job, fit) &&
           !std::ranges::all_of(fit.outputs, [&](const auto& output) { return has_model(job, fit, output); });
  } catch (const InputError& error) {
    throw InputError(std::string(error.what()) + ". If the file is deleted, its fit trains again");
  }
}

}  // namespace

int forget_lost_fits(study::Job& job, bool dry_run) {
  int lost = 0;
  for (study::Fit& fit : job.fits) {
    if (!is_lost(job, fit)) continue;
    ++lost;
    if (dry_run) {
      fit.key = "lost";  // No result has this name.
    } else {
      // A checkpoint would pass over the snapshots before it.
      fs::remove(study::checkpoint_path(job, fit));
      fs::remove(study::result_path(job, fit));
    }
  }
  return lost;
}

}  // namespace consilium::run
