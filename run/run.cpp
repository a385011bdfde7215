#include "run/run.h"

#include <algorithm>
#include <deque>
#include <format>
#include <future>
#include <set>

#include "base/damaged.h"
#include "base/shared_files.h"
#include "base/shared_folders.h"
#include "base/temporary_folder.h"
#include "data/store/new_store.h"
#include "run/conclude.h"
#include "run/lost_fits.h"
#include "run/memory.h"
#include "run/plan_text.h"
#include "run/run_folder.h"
#include "run/study_files.h"
#include "study/fits/fit_result.h"

namespace consilium::run {
namespace {

/// Removes the files of the store that a run made for itself, and no others. False if that is `--data` too.
bool discard_own_store(const RunRequest& request) {
  std::error_code absent;
  if (fs::equivalent(request.data, own_store(request), absent)) return false;
  for (const fs::path& file : fs::directory_iterator(own_store(request), absent)) {
    if (data::is_store_file(file.filename())) fs::remove(file);
  }
  return true;
}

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
      if (!exists_now(data::index_path(cache))) discard_own_store(request);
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

/// Writes the images at each size that an unfinished fit takes.
void write_pixel_files(const StudyJob& made, const data::Store& store) {
  std::set<std::tuple<int, int, data::Preprocess>> sizes;
  for (const study::Fit& fit : made.job.fits) {
    if (!study::is_finished(made.job, fit)) sizes.emplace(fit.height, fit.width, fit.preprocess);
  }
  // A file left by an earlier start was not synced, so it cannot be trusted.
  for (const auto& [height, width, preprocess] : sizes) {
    data::write_pixels(store, made.rows, height, width,
                       study::pixels_path(made.job, height, width, preprocess), preprocess);
  }
}

bool is_trained(const study::Job& job) {
  return std::ranges::all_of(job.fits, [&](const study::Fit& fit) { return study::is_finished(job, fit); });
}

cluster::Outcome train(const Session& session, const Machine& machine, const RunRequest& request,
                       const Workers& workers) {
  const study::Work work = work_of(session.runs, request);
  if (std::ranges::all_of(work.jobs, is_trained)) {
    request.log("Every member is trained already.\n");
    return cluster::Outcome::done;
  }
  const int count = workers_for(request, machine, work, workers);
  if (const std::string lack = lack_of_memory(work, machine, count); workers.run_here && !lack.empty())
    throw InputError(lack);
  for (const StudyRun& run : session.runs) {
    begin_study_files(run, *session.store);
    write_pixel_files(run.made, *session.store);
  }
  const fs::path work_file = work.jobs.front().scratch / "work.json";
  study::write_work(work_file, work);
  return workers.train({.work_file = work_file,
                        .folder = work.folder,
                        .workers = count,
                        .frozen_seconds = work.resources.frozen_seconds});
}

void remove_scratch(const std::vector<StudyRun>& runs) {
  for (const StudyRun& run : runs) {
    remove_shared_folder(run.made.job.scratch);
    // An earlier start may have had no --scratch.
    remove_shared_folder(scratch_folder(run.made.job.run, {}));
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
  const int count = workers_for(request, machine, work, workers);
  request.results(plan_text(work, hardware_for(machine, work.resources, count)));
  if (const std::string lack = lack_of_memory(work, machine, count); !lack.empty())
    request.log("On this machine the run would be refused: " + lack + "\n");
}

int train_and_conclude(const Session& session, const Machine& machine, const RunRequest& request,
                       const Workers& workers) {
  if (train(session, machine, request, workers) == cluster::Outcome::stopped) return cluster::stopped_status;
  // Gigabytes of features take as long to delete as the results take to write.
  std::future<void> removal = std::async(std::launch::async, [&] { remove_scratch(session.runs); });
  bool complete = true;
  for (const StudyRun& run : session.runs)
    complete &= conclude(run, *session.store, machine, request, workers);
  removal.get();
  return complete ? 0 : 1;
}

}  // namespace

void check_run(const RunRequest& request) {
  const Session session(request, nullptr);
  if (request.dry_run) return;
  for (const StudyRun& run : session.runs) {
    // Earlier results keep the study that made them until new ones replace them.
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
    const LostWork lost = find_lost_work(run.made.job);
    if (const std::string text = lost_work_text(lost); !text.empty()) request.log(study + text);
    if (request.dry_run) {
      run.made.job.lost = lost.fits;
    } else {
      remove_files(lost);
    }
  }
  if (request.dry_run) {
    print_plan(session, machine, request, workers);
    return 0;
  }
  try {
    return train_and_conclude(session, machine, request, workers);
  } catch (const Damaged&) {
    // Pixels are checked as they are read, since a resumed run may need few of them.
    if (session.store->folder() != own_store(request) || !discard_own_store(request)) throw;
    request.log(std::format("{} is damaged, and is made again from {}.\n", own_store(request).string(),
                            request.data));
  }
  const std::string digest = session.store->digest();
  session.store = open_data(request, own_store(request));
  if (session.store->digest() != digest)
    throw InputError(request.data + " has changed since the run began; run it again");
  return train_and_conclude(session, machine, request, workers);
}

}  // namespace consilium::run
