#include "run/study_files.h"

#include <algorithm>

#include "base/damaged.h"
#include "base/shared_files.h"
#include "report/page.h"
#include "report/publish.h"

namespace consilium::run {
namespace {

bool has_results_of(const fs::path& folder, const Manifest& manifest) try {
  if (!exists_now(folder / manifest_file)) return false;
  const Manifest earlier = read_manifest(folder);
  return earlier.hashes == manifest.hashes &&
         std::ranges::equal(earlier.fits, manifest.fits, {}, &FitRecord::key, &FitRecord::key);
} catch (const Damaged&) {
  return false;
}

/// `predict` needs the manifest and `combine` the predictions, so these go first.
void remove_results(const fs::path& folder) {
  fs::remove(folder / manifest_file);
  // Without it, files of these names are the user's own.
  const fs::path mark = folder / ensemble::fitted_file;
  if (!exists_now(mark)) return;
  report::remove_report(folder);
  for (const fs::path& file : report::result_files(folder))
    if (file != mark && fs::is_regular_file(file)) fs::remove(file);
  fs::remove(folder / known_images_file);
  fs::remove(mark);
}

void write_study_files(const StudyRun& run, const data::Store& store) {
  write_file(run.made.job.run / "study.toml", run.study.text);
  data::write_splits(run.made.job.run / "splits.csv", run.folds, store.samples(), store.classes());
}

}  // namespace

void begin_study_files(const StudyRun& run, const data::Store& store) {
  if (exists_now(run.made.job.run / manifest_file)) return;
  remove_results(run.made.job.run);
  write_study_files(run, store);
}

void replace_study_files(const StudyRun& run, const data::Store& store, const Manifest& manifest) {
  if (!has_results_of(run.made.job.run, manifest)) remove_results(run.made.job.run);
  withdraw_other_manifest(run.made.job.run, manifest);
  write_study_files(run, store);
}

}  // namespace consilium::run
