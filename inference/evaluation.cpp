#include "inference/evaluation.h"

#include <algorithm>
#include <format>

#include "base/csv.h"
#include "base/temporary_folder.h"
#include "data/audit/audit.h"
#include "data/store/known_images.h"
#include "inference/batches.h"
#include "inference/inputs.h"
#include "inference/truth.h"
#include "report/publish.h"
#include "run/image_records.h"
#include "run/run_folder.h"
#include "run/run_lock.h"

namespace consilium::inference {
namespace {

constexpr const char* left_out_file = "left-out.csv";

std::string left_out_header() { return csv_row({"id", "reason", "detail"}); }

void check_output(const fs::path& folder) {
  run::check_output_folder(folder);
  if (run::holds_run(folder) || fs::exists(folder / ensemble::fitted_file))
    throw InputError(folder.string() +
                     " holds a run's own results, which would be lost; name another folder with -o");
  // The first file to be written marks an earlier evaluation, whose results may be replaced.
  const fs::path mark = folder / left_out_file;
  if (fs::exists(mark) && read_file(mark).starts_with(left_out_header())) return;
  std::vector<fs::path> files = report::result_files(folder);
  files.push_back(mark);
  for (const fs::path& file : files) {
    if (fs::exists(file)) throw report::would_replace(file);
  }
}

data::IngestOptions ingest_for(const Trained& trained, data::IngestOptions ingest) {
  ingest.max_side = trained.manifest.max_side;
  data::LabelOptions& labels = ingest.labels;
  // Read as classes, a table would lose just the images with several findings.
  const bool reads_table =
      !labels.files.empty() && labels.rules.empty() && labels.label.empty() && labels.label_pattern.empty();
  if (trained.fitted.link == targets::Link::sigmoid && reads_table && labels.findings.empty())
    labels.findings = {"all"};
  return ingest;
}

/// The chosen model, after the members that every chosen fold ran.
std::vector<std::string> models_to_report(const Trained& trained) {
  std::vector<std::string> names;
  for (const Part& part : trained.parts) {
    const size_t folds =
        std::ranges::count(trained.parts, part.saved.name, [](const Part& p) { return p.saved.name; });
    if (part.fold == trained.folds[0] && folds == trained.folds.size() &&
        part.saved.name != trained.choice.model)
      names.push_back(part.saved.name);
  }
  names.push_back(trained.choice.model);
  return names;
}

statistics::Predictions predictions_of(const Trained& trained, const data::Store& store, const Truth& truth,
                                       const Scored& scored) {
  const run::ImageRecords records(store.index());
  statistics::Predictions predictions{
      .classes = trained.classes(), .columns = records.columns(), .folds = {{}}};
  predictions.folds[0].name = std::to_string(trained.choice.fold.value_or(0));
  for (const size_t row : scored.items) {
    const data::Sample& sample = store.samples()[row];
    predictions.folds[0].test.push_back(static_cast<int>(predictions.images.size()));
    predictions.images.push_back(records.of(sample));
  }
  predictions.targets = truth.targets.select(std::vector<int>(scored.items.begin(), scored.items.end()));
  for (const std::string& name : models_to_report(trained))
    predictions.models.push_back(
        {name, trained.fitted.model(name).role, {{.test = combined(trained, name, scored.scores)}}});
  return predictions;
}

std::string left_out_table(const data::Store& store, const Scored& scored) {
  std::string table = left_out_header();
  for (size_t row = 0; row < store.samples().size(); ++row)
    if (!std::ranges::binary_search(scored.items, row))
      table += csv_row({store.samples()[row].id, "duplicates the training data", ""});
  for (const data::LeftOut& entry : store.index().left_out)
    table += csv_row({entry.item, entry.reason, entry.detail});
  return table;
}

std::vector<std::string> notes_on(const Trained& trained, const data::Store& store, const Scored& scored,
                                  const data::KnownImages& known) {
  std::vector<std::string> notes;
  if (const size_t seen = store.samples().size() - scored.items.size(); seen > 0)
    notes.push_back(
        std::format("{} of {} images duplicate the training data and are left out; left-out.csv names them.",
                    seen, store.samples().size()));
  if (!known.finds_altered_copies())
    notes.emplace_back(
        "A bundle recognises only identical copies of its training images, not resized or cropped ones.");
  if (store.max_side() != trained.manifest.max_side)
    notes.push_back(
        std::format("This store was made with --max-side {} and the training data with {}, "
                    "so larger images are not prepared exactly as in training.",
                    store.max_side(), trained.manifest.max_side));
  return notes;
}

report::Extras extras_of(const Trained& trained, const data::Audit& audit) {
  const Choice& choice = trained.choice;
  const std::string folds = choice.fold ? std::format("fold {}", *choice.fold) : "the mean of all folds";
  const std::string method = std::format(
      "The model {} of the study {} ({}) was applied to an external set without any further fitting.",
      choice.model, trained.manifest.study, folds);
  return {.title = "External validation of " + trained.manifest.study,
          .audit_json = data::audit_json(audit),
          .methods = {method},
          .facts = {trained.manifest.versions.begin(), trained.manifest.versions.end()}};
}

}  // namespace

std::string evaluate(const Trained& trained, const EvaluateOptions& options) {
  const fs::path output = options.output;
  check_output(output);
  const run::RunLock lock(output);
  const TemporaryFolder scratch(output / ".consilium-store-");
  data::IngestOptions ingest = ingest_for(trained, options.ingest);
  if (!data::is_store(options.data)) keep_inputs(trained, ingest.labels);
  const data::Store store = data::open_or_ingest(options.data, ingest, scratch / "store");
  const data::Audit audit = data::audit(store.index());
  trained.log(data::summary_text(audit));
  const Truth truth = truth_for(trained.classes(), trained.fitted.link, store.index());
  ensemble::Options statistics = trained.fitted.options;
  statistics.by = options.by;
  if (!options.unit.empty()) statistics.unit = options.unit;
  statistics.against.clear();
  statistics.headline = trained.choice.model;
  ensemble::check(statistics, trained.classes(), run::ImageRecords(store.index()).columns(),
                  trained.fitted.link);

  const data::KnownImages known(trained.folder / run::known_images_file);
  const Scored scored = score_images(
      trained, store.samples().size(),
      [&](size_t row) -> std::optional<MaskedImage> {
        MaskedImage image =
            stored_image(store, static_cast<int>(row), ingest.max_side, trained.needs_lungs());
        if (known.contains(image.image)) return {};
        return image;
      },
      input_values(trained, store));
  if (scored.items.empty())
    throw InputError("every image of " + options.data +
                     " duplicates the training data, so none can validate the model");

  write_file(output / left_out_file, left_out_table(store, scored));
  report::Output results{.folder = output, .notes = notes_on(trained, store, scored, known)};
  results.notes.insert(results.notes.end(), truth.notes.begin(), truth.notes.end());
  if (!options.no_report) results.report = extras_of(trained, audit);
  return report::publish_as_fitted(predictions_of(trained, store, truth, scored), trained.fitted,
                                   trained.choice.fold, statistics, results);
}

}  // namespace consilium::inference
