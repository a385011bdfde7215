#include "run/conclude.h"

#include <algorithm>
#include <format>
#include <future>
#include <set>

#include "cluster/events.h"
#include "data/audit/audit.h"
#include "data/labels/findings.h"
#include "data/store/known_images.h"
#include "report/publish.h"
#include "run/gather.h"
#include "run/methods_text.h"
#include "run/study_files.h"

namespace consilium::run {
namespace {

/// The manifest travels in bundles, so files of one name are told apart by a number and not by their paths.
void add_weight_hashes(Manifest& manifest, const WeightFiles& files) {
  std::map<std::string, int> uses;
  for (const auto& [name, weights] : files) {
    const std::string key =
        std::format("weights {} {}", name.first, fs::path(name.second).filename().string());
    const int use = ++uses[key];
    manifest.hashes[use == 1 ? key : std::format("{} ({})", key, use)] = weights.identity;
  }
}

Manifest manifest_of(const StudyRun& run, const FitResults& results,
                     const statistics::Predictions& predictions, const data::Store& store,
                     const Machine& machine) {
  const study::Job& job = run.made.job;
  Manifest manifest{
      .study = run.study.name,
      .classes = store.classes(),
      .max_side = store.max_side(),
      .folds = static_cast<int>(job.folds.size()),
      .versions = versions(),
      .hardware = {{"host", cluster::host_name()},
                   {"processor", machine.processor},
                   {"cores", std::to_string(machine.cores)},
                   {"memory", std::format("{:.1f} GB", machine.memory_bytes / 1e9)}},
      .hashes = {{"data", store.digest()}, {"pixels", job.data_digest}, {"study", digest(run.study.text)}}};
  manifest.versions["numerics"] = std::to_string(study::numerics_version);
  add_weight_hashes(manifest, run.weights);
  for (const PlannedModel& model : run.made.models) {
    if (predictions.find(model.saved.name)) manifest.models.push_back(model.saved);
  }
  for (size_t f = 0; f < job.fits.size(); ++f) {
    const study::Fit& fit = job.fits[f];
    if (const auto& result = results[f]) {
      manifest.fits.push_back({fit.key, fit.member, fit.fold, fit.phase, result->replicas, result->threads,
                               result->precision, result->device});
      if (result->device != "cpu") manifest.hardware["gpu"] = result->device;
    } else if (std::ranges::count(manifest.failed, fit.member) == 0) {
      manifest.failed.push_back(fit.member);
    }
  }
  return manifest;
}

void write_training_images(const StudyRun& run, const data::Store& store) {
  std::set<int> rows;
  for (const data::Fold& fold : run.folds) {
    rows.insert(fold.train.begin(), fold.train.end());
    rows.insert(fold.validation.begin(), fold.validation.end());
  }
  data::write_known_images(store, std::vector(rows.begin(), rows.end()),
                           run.made.job.run / known_images_file);
}

/// One for each member and fold, through all its phases.
std::vector<report::LearningCurve> curves_of(const study::Job& job, const FitResults& results) {
  std::vector<report::LearningCurve> curves;
  std::map<std::pair<std::string, int>, size_t> places;
  for (size_t f = 0; f < job.fits.size(); ++f) {
    if (!results[f] || results[f]->history.empty()) continue;
    const study::Fit& fit = job.fits[f];
    const auto [place, is_new] = places.try_emplace({fit.member, fit.fold}, curves.size());
    if (is_new) curves.push_back({fit.member, fit.fold, {}, job.targets.link() == targets::Link::sigmoid});
    for (const study::EpochRecord& epoch : results[f]->history) {
      curves[place->second].epochs.push_back(
          {epoch.epoch, epoch.loss, epoch.validation_loss, epoch.validation_score});
    }
  }
  return curves;
}

report::Extras extras_of(const StudyRun& run, const FitResults& results, const Manifest& manifest,
                         const data::Store& store, const fs::path& events_folder) {
  report::Extras extras{.title = run.study.name,
                        .curves = curves_of(run.made.job, results),
                        .audit_json = data::audit_json(data::audit(store.index())),
                        .methods = methods_text(run.study, store.samples())};
  for (const std::string& note : store.index().notes)
    if (note.find(data::uncertain_count_as) != std::string::npos) extras.methods.push_back(note);
  for (const cluster::Span& span : cluster::read_timeline(events_folder)) {
    const bool failed = span.outcome != cluster::Outcome::done && span.outcome != cluster::Outcome::stopped;
    extras.timeline.push_back(
        {std::format("rank {} on {}", span.rank, span.host), span.task, span.begin, span.end, failed});
  }
  extras.facts.assign(manifest.versions.begin(), manifest.versions.end());
  extras.facts.insert(extras.facts.end(), manifest.hardware.begin(), manifest.hardware.end());
  for (const auto& [name, hash] : manifest.hashes) extras.facts.emplace_back("hash of " + name, hash);
  return extras;
}

}  // namespace

bool conclude(const StudyRun& run, const data::Store& store, const Machine& machine,
              const RunRequest& request, const Workers& workers) {
  const fs::path& folder = run.made.job.run;
  const FitResults results = read_results(run.made.job);
  statistics::Predictions predictions = gather_predictions(run.made, results, store.index());
  const Manifest manifest = manifest_of(run, results, predictions, store, machine);
  report::Output output{.folder = folder, .notes = run.notes};
  for (const std::string& member : manifest.failed) {
    output.notes.push_back(std::format("Member {} failed; events.jsonl gives the cause.", member));
    request.log(output.notes.back() + "\n");
  }
  // A clinical baseline is a result by itself only where the study has nothing else.
  const bool has_members = std::ranges::any_of(run.made.models, [](const PlannedModel& model) {
    return model.saved.role == statistics::Role::member;
  });
  if (predictions.names_with(has_members ? statistics::Role::member : statistics::Role::clinical).empty()) {
    request.log("No member of " + run.study.name + " finished, so it has no new results.\n");
    return false;
  }
  if (!request.no_report) {
    output.report = extras_of(run, results, manifest, store, request.output);
    output.report->overlays = workers.grad_cam(run, predictions, store);
  }
  replace_study_files(run, store, manifest);
  std::future<void> fingerprints = std::async(std::launch::async, [&] { write_training_images(run, store); });
  const std::string text =
      report::publish(std::move(predictions), run.study.ensembles, run.study.statistics, output);
  fingerprints.get();
  write_manifest(folder, manifest);
  if (request.studies.size() > 1) request.results("\nStudy " + run.study.name + "\n");
  request.results(text);
  if (output.report) request.log("The report is " + (folder / "report.html").string() + "\n");
  return manifest.failed.empty();
}

}  // namespace consilium::run
