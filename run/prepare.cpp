#include "run/prepare.h"

#include <format>
#include <set>

#include "data/audit/audit.h"
#include "data/files/listing.h"
#include "data/text/spelling.h"
#include "run/image_records.h"
#include "run/lung_masks.h"
#include "run/run_folder.h"
#include "run/selection.h"
#include "study/class_names.h"
#include "study/keys.h"
#include "study/suitability.h"
#include "study/toml.h"

namespace consilium::run {
namespace {

fs::path output_of(const RunRequest& request) { return fs::weakly_canonical(fs::absolute(request.output)); }

std::string run_table(study::Study& study) {
  return study::to_toml("", study::under(study::values_of(study::study_keys(study)), "run"));
}

void check_together(std::vector<study::Study>& studies, const RunRequest& request) {
  std::set<std::string> folders = {own_store(request).filename(), "fits", "models"};
  for (study::Study& study : studies) {
    if (!folders.insert(study.name).second) {
      throw InputError("each study gets a subfolder of its name, and '" + study.name +
                       "' is taken; rename its file");
    }
    if (run_table(study) != run_table(studies.front())) {
      throw InputError(std::format("{} and {} share the workers, so their [run] tables must be the same",
                                   studies.front().name, study.name));
    }
  }
}

/// With a misspelt folder, other weights would come from the cache or the hub.
void check_weights_folder(const std::string& folder, const std::vector<study::Study>& studies) {
  if (folder.empty() || fs::is_directory(folder)) return;
  for (const study::Study& study : studies) {
    const std::set<WeightsName> backbones = published_backbones(study);
    if (backbones.empty()) continue;
    throw InputError(
        std::format("--weights-dir {} is no folder; 'consilium weights' fills one with those of {}", folder,
                    backbones.begin()->first));
  }
}

/// Workers get their work as JSON, which holds no other text than UTF-8.
void check_names(const StudyRun& run) {
  const study::Job& job = run.made.job;
  std::vector<std::string> names = {job.name, job.run, job.scratch};
  for (const auto& [name, weights] : run.weights) names.push_back(weights.file);
  for (const std::string& name : names) {
    if (const std::string shown = data::valid_text(name); shown != name)
      throw InputError(shown + " is not a UTF-8 name; rename it, or choose another");
  }
}

void check_statistics(ensemble::Options& options, const data::Store& store, targets::Link link) {
  const bool names_all = link == targets::Link::sigmoid && options.positive == ensemble::all_findings;
  if (!options.positive.empty() && !names_all) {
    options.positive =
        store.classes()[study::find_class(options.positive, store.classes(), "report.positive")];
  }
  ensemble::check(options, store.classes(), ImageRecords(store.index()).columns(), link);
}

void split(StudyRun& run, const data::Store& store) {
  data::SplitOptions options = run.study.split;
  options.exclude = excluded_rows(run.study.selection, store.index(), run.notes);
  data::Splits splits = data::make_splits(store.samples(), store.classes(), options);
  run.folds = std::move(splits.folds);
  run.notes.insert(run.notes.end(), splits.notes.begin(), splits.notes.end());
}

}  // namespace

std::vector<study::Study> load_studies(const RunRequest& request) {
  std::vector<study::Study> studies;
  studies.reserve(request.studies.size());
  for (const std::string& name : request.studies)
    studies.push_back(study::load_study(name, request.overrides));
  if (studies.size() > 1) check_together(studies, request);
  if (!fs::is_directory(request.data)) {
    data::refuse_archive(request.data);
    throw InputError(std::format("--data {} is no folder; give a store or a folder of images", request.data));
  }
  if (!request.scratch.empty() && fs::exists(request.scratch) && !fs::is_directory(request.scratch)) {
    throw InputError(std::format("--scratch {} is no folder", request.scratch));
  }
  check_weights_folder(request.weights_folder, studies);
  check_run_folder(request.output);
  return studies;
}

fs::path own_store(const RunRequest& request) { return output_of(request) / "store"; }

data::Store open_data(const RunRequest& request, const fs::path& cache) {
  bool ingested = false;
  data::IngestOptions options = request.ingest;
  options.progress = [&](size_t, size_t images) {
    if (!std::exchange(ingested, true)) request.log(std::format("Reading {} images\n", images));
  };
  data::Store store = data::open_or_ingest(request.data, options, cache);
  const data::Index& index = store.index();
  if (ingested)
    request.log(data::summary_text(data::audit(index)));
  else if (const std::string warning = data::patient_warning(index); !warning.empty())
    request.log(warning + "\n");
  if (index.version < 2) {
    request.log(
        std::format("{} keeps the groups of an earlier Consilium, which found fewer patients and copies. "
                    "For the present rules, delete it and read the images again.\n",
                    store.folder().string()));
  }
  return store;
}

std::vector<StudyRun> prepare(std::vector<study::Study> studies, const data::Store& store,
                              const RunRequest& request) {
  if (store.classes().size() > targets::most_classes) {
    throw InputError(
        std::format("{} has {} classes, such as '{}', and the limit is {}; merge or drop some with --map, or "
                    "take the classes from a table with --labels",
                    request.data, store.classes().size(), store.classes().front(), targets::most_classes));
  }
  const targets::Link link = store.index().has_findings() ? targets::Link::sigmoid : targets::Link::softmax;
  std::vector<StudyRun> runs;
  for (study::Study& study : studies) {
    study::check_suits(study, link);
    StudyRun& run = runs.emplace_back(StudyRun{.study = std::move(study)});
    run.notes = run.study.notes;
    if (run.study.shortcut_control && !request.no_report) {
      run.study.members.push_back(shortcut_control(run.study.seed, link));
    }
    if (run.study.clinical_baseline && link == targets::Link::sigmoid && !request.no_report) {
      if (auto baseline = clinical_baseline(run.study, store.samples(), store.columns()))
        run.study.members.push_back(std::move(*baseline));
    }
    check_statistics(run.study.statistics, store, link);
    split(run, store);
  }
  const network::Hub hub = open_hub(request.weights_folder, request.log);
  for (StudyRun& run : runs) {
    add_weight_files(run.weights, run.study, hub, !request.dry_run);
    run.made = make_job(run.study, store.samples(), store.classes(), run.folds, run.weights,
                        lung_masks_digest(run.study, store, run.folds), store.columns());
    study::Job& job = run.made.job;
    job.run = runs.size() == 1 ? output_of(request) : output_of(request) / run.study.name;
    job.scratch = scratch_folder(job.run, request.scratch);
    check_names(run);
    refuse_newer_manifest(job.run);
  }
  return runs;
}

study::Work work_of(const std::vector<StudyRun>& runs, const RunRequest& request) {
  study::Work work{.folder = output_of(request), .resources = runs.front().study.resources};
  for (const StudyRun& run : runs) work.jobs.push_back(run.made.job);
  return work;
}

}  // namespace consilium::run
