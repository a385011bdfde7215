#include "launcher/run/lost_fits.h"

#include <algorithm>

#include "base/error.h"
#include "trainer/model/fit_result.h"
#include "trainer/model/model_file.h"

namespace consilium::launcher {
namespace {

bool has_model(const trainer::Job& job, const trainer::Fit& fit, const trainer::Output& output) {
  const auto exists = [](const fs::path& path) { return fs::exists(path); };
  const fs::path file = job.run / trainer::model_path(fit, output);
  return exists(file) && (!fit.neural || std::ranges::all_of(trainer::shared_files(file), exists));
}

bool is_lost(const trainer::Job& job, const trainer::Fit& fit) {
  try {
    return trainer::read_result(job, fit) &&
           !std::ranges::all_of(fit.outputs, [&](const auto& output) { return has_model(job, fit, output); });
  } catch (const InputError& error) {
    throw InputError(std::string(error.what()) + ". If the file is deleted, its fit trains again");
  }
}

}  // namespace

int forget_lost_fits(trainer::Job& job, bool dry_run) {
  int lost = 0;
  for (trainer::Fit& fit : job.fits) {
    if (!is_lost(job, fit)) continue;
    ++lost;
    if (dry_run) {
      fit.key = "lost";  // No result has this name.
    } else {
      // A checkpoint would pass over the snapshots before it.
      fs::remove(trainer::checkpoint_path(job, fit));
      fs::remove(trainer::result_path(job, fit));
    }
  }
  return lost;
}

}  // namespace consilium::launcher
