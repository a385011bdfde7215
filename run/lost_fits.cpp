#include "run/lost_fits.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "base/damaged.h"
#include "base/parallel.h"
#include "base/shared_files.h"
#include "network/model_file.h"
#include "network/tensors/checksum.h"
#include "study/fits/fit_result.h"
#include "study/fits/sampling.h"
#include "trainer/classical/classical.h"

namespace consilium::run {
namespace {

/// Whether the file is there and `read` finds no damage in it.
bool is_sound(const fs::path& path, LostWork& lost, const std::function<void()>& read) {
  if (!exists_now(path)) return false;
  try {
    read();
    return true;
  } catch (const Damaged&) {
    lost.damaged.push_back(path);
    return false;
  }
}

void check_weights(const fs::path& path) { network::refuse_zeroed_weights(network::read_arrays(path), path); }

/// Also finds damage in results that have no checksum.
void check_scores(const study::Job& job, const study::Fit& fit, const study::FitResult& result) {
  const size_t width = study::width_of(job, fit);
  const auto fits = [&](const std::vector<float>& scores, const std::vector<int>& rows) {
    bool sound = scores.size() == rows.size() * width;
    for (size_t start = 0; sound && job.targets.link() == targets::Link::softmax && start < scores.size();
         start += width)
      sound = !(std::abs(std::reduce(&scores[start], &scores[start] + width, 0.0) - 1) > 1e-3);
    return sound;
  };
  const study::FoldRows& fold = job.folds[fit.fold];
  for (const study::ModelScores& scores : result.scores)
    if (!fits(scores.validation, fold.validation) || !fits(scores.test, fold.test))
      throw Damaged("the scores of " + scores.model + " are no probabilities of its fold");
}

/// `frozen` holds the sound files of shared weights. It is null for a fit that will write them if need be.
bool has_model(const study::Job& job, const study::Fit& fit, const study::Output& output,
               const std::set<fs::path>* frozen, LostWork& lost) {
  const fs::path path = job.run / study::model_path(fit, output);
  std::vector<fs::path> shared;
  const bool sound = is_sound(path, lost, [&] {
    if (fit.classical) {
      trainer::inspect_classical(path);
    } else {
      shared = network::shared_files(path);
      check_weights(path);
    }
  });
  return sound && std::ranges::all_of(shared, [&](const fs::path& file) {
           return !frozen || frozen->contains(file.filename());
         });
}

LostWork check_fit(const study::Job& job, const study::Fit& fit, const std::set<fs::path>& frozen) {
  const fs::path result_file = study::result_path(job, fit), checkpoint = study::checkpoint_path(job, fit);
  const bool finished = study::is_finished(job, fit);
  if (!finished && !exists_now(checkpoint)) return {};
  const fs::path& path = finished ? result_file : checkpoint;
  LostWork lost;
  study::FitResult result;
  bool sound = is_sound(path, lost, [&] {
    const network::Arrays file = network::read_arrays(path);
    network::refuse_zeroed_weights(file, path, "values");
    result = study::result_from(file, path);
    check_scores(job, fit, result);
  });
  for (const study::Output& output : fit.outputs) {
    // A checkpoint has passed over the snapshots that it has scores of.
    if (finished || std::ranges::count(result.scores, output.model, &study::ModelScores::model) > 0)
      sound &= has_model(job, fit, output, finished ? &frozen : nullptr, lost);
  }
  if (!sound) lost = {{fit.key}, lost.damaged, {checkpoint, result_file}};
  return lost;
}

}  // namespace

LostWork find_lost_work(const study::Job& job) {
  LostWork all;
  std::set<fs::path> frozen;
  std::error_code no_folder;
  for (const fs::path& path : fs::directory_iterator(job.run / "models" / "frozen", no_folder)) {
    if (path.extension() == ".safetensors" && is_sound(path, all, [&] { check_weights(path); }))
      frozen.insert(path.filename());
  }
  std::vector<LostWork> of_fit(job.fits.size());
  parallel_for(of_fit.size(), [&](size_t fit) { of_fit[fit] = check_fit(job, job.fits[fit], frozen); });
  for (const LostWork& lost : of_fit) {
    all.fits.insert(all.fits.end(), lost.fits.begin(), lost.fits.end());
    all.damaged.insert(all.damaged.end(), lost.damaged.begin(), lost.damaged.end());
    all.useless.insert(all.useless.end(), lost.useless.begin(), lost.useless.end());
  }
  return all;
}

void remove_files(const LostWork& lost) {
  for (const fs::path& path : lost.useless) fs::remove(path);
  for (const fs::path& path : lost.damaged) fs::remove(path);
}

std::string lost_work_text(const LostWork& lost) {
  std::string text;
  for (const fs::path& path : lost.damaged) text += path.string() + " is damaged.\n";
  if (!lost.fits.empty())
    text += std::format("Files are missing or damaged. Fits to train again: {}\n", lost.fits.size());
  return text;
}

}  // namespace consilium::run
