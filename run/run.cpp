#include "run/run.h"

#include <deque>
#include <format>
#include <future>
#include <set>

#include "base/temporary_folder.h"
#include "run/conclude.h"
#include "run/lost_fits.h"
#include "run/plan_text.h"
#include "run/run_folder.h"
#include "study/fits/fit_result.h"

namespace consilium::run {
namespace {

/// The request's studies on their data, with the run folder held unless it is a dry run.
struct Session {
  std::vector<study::Study> studies;
  std::deque<RunFolder> folders;
  std::optional<TemporaryFolder> temporary;
  std::optional<data::Store> store;
  std::vector<StudyRun> runs;

  /// `machine` is null unless the workers will run on it.
  Session(const RunRequest& request, const Machine* machine) : studies(load_studies(request)) {
    check_device(studies.front().resources, machine);
    fs::path cache = own_store(request);
    if (!request.dry_run) {
      folders.emplace_back(request.output);
    } else if (!data::is_up_to_date({request.data}, request.ingest, cache)) {
      cache = temporary.emplace().path() / "store";
    }
    store = open_data(request, cache);
    runs = prepare(std::move(studies), *store, request);
    if (request.dry_run || runs.size() == 1) return;
    for (const StudyRun& run : runs) folders.emplace_back(run.made.job.run);
  }
};

int workers_for(const RunRequest& request, const Machine& machine, const study::Work& work,
                const Workers& workers) {
  int count = request.workers;
  if (count == 0) count = workers.allocated(may_use_gpus(work.resources)).value_or(0);
  if (count == 0) count = suitable_workers(machine, work);
  if (most_replicas(work) > count) {
    request.log(std::format("The study asks for {} replicas, and gets {}: one for each worker.\n",
                            most_replicas(work), count));
  }
  return count;
}

/// Writes the images at each size that an unfinished fit takes. Returns whether there is such a fit.
bool write_pixel_files(const StudyJob& made, const data::Store& store) {
  std::set<std::pair<int, int>> sizes;
  for (const study::Fit& fit : made.job.fits) {
    if (!study::is_finished(made.job, fit)) sizes.emplace(fit.height, fit.width);
  }
  // A file left by an earlier start was not synced, so it cannot be trusted.
  for (const auto& [height, width] : sizes) {
    data::write_pixels(store, made.rows, height, width, study::pixels_path(made.job, height, width));
  }
  return !sizes.empty();
}

cluster::Outcome train(const Session& session, const Machine& machine, const RunRequest& request,
                       const Workers& workers) {
  bool unfinished = false;
  for (const StudyRun& run : session.runs) unfinished |= write_pixel_files(run.made, *session.store);
  if (!unfinished) {
    request.log("Every member is trained already.\n");
    return cluster::Outcome::done;
  }
  const study::Work work = work_of(session.runs, request);
  const fs::path work_file = work.jobs.front().scratch / "work.json";
  study::write_work(work_file, work);
  return workers.train({.work_file = work_file,
                        .folder = work.folder,
                        .workers = workers_for(request, machine, work, workers),
                        .frozen_seconds = work.resources.frozen_seconds});
}

void remove_scratch(const std::vector<StudyRun>& runs) {
  for (const StudyRun& run : runs) {
    fs::remove_all(run.made.job.scratch);
    // An earlier start may have had no --scratch.
    fs::remove_all(scratch_folder(run.made.job.run, {}));
  }
}

void print_plan(const Session& session, const Machine& machine, const RunRequest& request,
                const Workers& workers) {
  for (const StudyRun& run : session.runs) {
    for (const auto& [name, weights] : run.weights) {
      if (weights.file.empty()) request.results("To download: the weights of " + name.first + "\n");
    }
  }
  const study::Work work = work_of(session.runs, request);
  request.results(
      plan_text(work, hardware_for(machine, work.resources, workers_for(request, machine, work, workers))));
}

}  // namespace

void check_run(const RunRequest& request) {
  const Session session(request, nullptr);
  if (request.dry_run) return;
  for (const StudyRun& run : session.runs) {
    // Earlier results keep the study that made them until the new one starts.
    const fs::path file = run.made.job.run / "study.toml";
    if (!fs::exists(file)) write_file(file, run.study.text);
  }
}

int run_studies(const RunRequest& request, const Workers& workers) {
  const Machine machine = this_machine();
  Session session(request, workers.run_here ? &machine : nullptr);
  for (StudyRun& run : session.runs) {
    const std::string study = session.runs.size() > 1 ? run.study.name + ": " : "";
    for (const std::string& note : run.notes) request.log(study + note + "\n");
    if (const int lost = forget_lost_fits(run.made.job, request.dry_run); lost > 0)
      request.log(std::format("{}Files under models/ are missing. Fits to train again: {}\n", study, lost));
  }
  if (request.dry_run) {
    print_plan(session, machine, request, workers);
    return 0;
  }
  const data::Store& store = *session.store;
  for (const StudyRun& run : session.runs) {
    write_file(run.made.job.run / "study.toml", run.study.text);
    data::write_splits(run.made.job.run / "splits.csv", run.folds, store.samples(), store.classes());
  }
  if (train(session, machine, request, workers) == cluster::Outcome::stopped) return cluster::stopped_status;

  // Gigabytes of features take as long to delete as the results take to write.
  std::future<void> removal = std::async(std::launch::async, [&] { remove_scratch(session.runs); });
  bool complete = true;
  for (const StudyRun& run : session.runs) complete &= conclude(run, store, machine, request, workers);
  removal.get();
  return complete ? 0 : 1;
}

}  // namespace consilium::run
