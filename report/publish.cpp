#include "report/publish.h"

#include <future>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/writable.h"
#include "ensemble/metrics_file.h"
#include "ensemble/prediction_files.h"
#include "report/finding_tables.h"
#include "report/page.h"
#include "report/sentences.h"
#include "report/tables.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

std::string wrapped(const std::string& paragraph) {
  constexpr size_t width = 100;
  std::istringstream words(paragraph);
  std::string text, line;
  for (std::string word; words >> word;) {
    if (!line.empty() && line.size() + word.size() >= width) text += std::exchange(line, {}) + "\n";
    line += (line.empty() ? "" : " ") + word;
  }
  return line.empty() ? text : text + line + "\n";
}

std::string terminal_text(const Results& results, const std::vector<std::string>& notes) {
  std::string text;
  for (const auto make : {findings_summary_table, summary_table, auxiliary_table, seeds_table,
                          operating_point_table, subgroups_table})
    if (const Table table = make(results); !table.rows.empty())
      text += wrapped(table.caption) + as_text(table) + "\n";
  text += wrapped(headline_sentence(results) + " " + comparison_sentence(results) + " " +
                  interval_sentence(results));
  for (const std::string& paragraph : {control_sentences(results), clinical_sentences(results)})
    if (!paragraph.empty()) text += "\n" + wrapped(paragraph);
  if (!notes.empty()) text += "\n";
  for (const auto& note : notes) text += wrapped("Note: " + note);
  return text;
}

Fitted with_unit_calibrations(Fitted fitted) {
  if (fitted.options.unit == image_unit) return fitted;
  for (FittedModel& model : fitted.models) model.calibrations = model.unit_calibrations;
  return fitted;
}

// A new set may have another name for the column of its studies.
bool are_alike(const std::string& unit, const std::string& other) {
  const auto is_column = [](const std::string& name) { return name != image_unit && name != patient_unit; };
  return unit == other || (is_column(unit) && is_column(other));
}

std::string write_results(const Predictions& predictions, const Fitted& fitted, bool external,
                          const Output& output) {
  check_writable_folder(output.folder);
  const fs::path metrics_path = output.folder / metrics_file;
  const std::string earlier = fs::exists(metrics_path) ? read_file(metrics_path) : "";
  if (predictions.names_with(Role::auxiliary).size() == predictions.models.size())
    throw std::runtime_error("no model of all classes has predictions, so there is nothing to report");
  // A folder without our results may hold the user's own files under these names.
  if (fs::exists(output.folder / fitted_file))
    for (const auto name : {auxiliary_file, images_file}) fs::remove(output.folder / name);
  // The wait for the disk hides behind the bootstrap.
  auto written = std::async(std::launch::async, [&] {
    // First, since it marks the folder's files as ours.
    if (!external) write_fitted(output.folder, fitted);
    write_predictions(output.folder, predictions);
  });
  const std::optional<Units> units = fitted.options.unit == image_unit
                                         ? std::nullopt
                                         : std::optional(by_unit(predictions, fitted.options.unit));
  const Predictions& scored = units ? units->predictions : predictions;
  const Fitted suited = with_unit_calibrations(fitted);
  const Results results{scored, suited, analyse(scored, suited), external};
  std::vector<std::string> notes = output.notes;
  if (units) std::ranges::move(unit_notes(results, *units), std::back_inserter(notes));
  std::ranges::move(caveats(results), std::back_inserter(notes));
  const std::string metrics = metrics_json(scored, suited, results.analysis, notes);
  written.get();
  if (!earlier.empty() && (output.report || earlier != metrics)) remove_report(output.folder);
  write_file(metrics_path, metrics);
  if (output.report) write_report(output.folder, results, *output.report, notes);
  return terminal_text(results, notes);
}

}  // namespace

std::string publish(Predictions predictions, const std::vector<EnsembleSpec>& ensembles,
                    const Options& options, const Output& output) {
  const Fitted fitted = fit(predictions, ensembles, options);
  return write_results(predictions, fitted, false, output);
}

std::string publish_as_fitted(const Predictions& predictions, const Fitted& fitted, std::optional<int> fold,
                              const Options& options, const Output& output) {
  Fitted kept{fitted.classes, 1, options};
  kept.link = fitted.link;
  kept.options.positive = fitted.options.positive;
  kept.options.specificity = fitted.options.specificity;
  check(kept.options, predictions.classes, predictions.columns, kept.link);
  const bool unit_was_fitted = options.unit != image_unit && are_alike(options.unit, fitted.options.unit);
  for (const Model& model : predictions.models) {
    if (model.role == Role::auxiliary && model.target < 0)
      throw InputError("'" + model.name + "' tells one class from the rest, and cannot be evaluated alone");
    FittedModel& one = kept.models.emplace_back(fitted.model(model.name));
    one.calibrations = {calibration_of(one, fold)};
    const Calibration none{.findings = std::vector<FindingCalibration>(one.calibrations[0].findings.size())};
    one.unit_calibrations = {unit_was_fitted ? calibration_of({.calibrations = one.unit_calibrations}, fold)
                                             : none};
  }
  if (!predictions.find(options.headline) && !predictions.models.empty())
    kept.options.headline = predictions.models.front().name;
  if (fold && !fitted.best_members.empty() && predictions.find(fitted.best_members.at(*fold)))
    kept.best_members = {fitted.best_members[*fold]};
  Output noted = output;
  if (options.unit != image_unit && options.unit != fitted.options.unit)
    noted.notes.push_back("Thresholds and calibration were fitted for the unit '" + fitted.options.unit +
                          "'" +
                          (unit_was_fitted ? ", and are used for '" + options.unit + "'."
                                           : ", so none are used here. For this unit, run the study again "
                                             "with report.unit, which trains nothing."));
  return write_results(predictions, kept, true, noted);
}

std::vector<fs::path> result_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto name : {predictions_file, auxiliary_file, images_file, metrics_file, fitted_file})
    files.push_back(folder / name);
  std::ranges::move(report_files(folder), std::back_inserter(files));
  return files;
}

InputError would_replace(const fs::path& file) {
  return InputError("the results would replace " + file.string() + "; give another folder with -o");
}

}  // namespace consilium::report
