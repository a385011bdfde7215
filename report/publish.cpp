#include "report/publish.h"

#include <future>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/writable.h"
#include "ensemble/metrics_file.h"
#include "ensemble/prediction_files.h"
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
  for (const auto make :
       {summary_table, auxiliary_table, seeds_table, operating_point_table, subgroups_table})
    if (const Table table = make(results); !table.rows.empty())
      text += wrapped(table.caption) + as_text(table) + "\n";
  text += wrapped(headline_sentence(results) + " " + comparison_sentence(results) + " " +
                  interval_sentence(results));
  if (results.analysis.control) text += "\n" + wrapped(control_sentences(results));
  if (!notes.empty()) text += "\n";
  for (const auto& note : notes) text += wrapped("Note: " + note);
  return text;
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
  const Results results{predictions, fitted, analyse(predictions, fitted), external};
  std::vector<std::string> notes = output.notes;
  std::ranges::move(caveats(results), std::back_inserter(notes));
  const std::string metrics = metrics_json(predictions, fitted, results.analysis, notes);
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
  check(kept.options, predictions.classes, predictions.columns);
  for (const Model& model : predictions.models) {
    if (model.role == Role::auxiliary && model.target < 0)
      throw InputError("'" + model.name + "' tells one class from the rest, and cannot be evaluated alone");
    FittedModel& one = kept.models.emplace_back(fitted.model(model.name));
    one.calibrations = {calibration_of(one, fold)};
  }
  if (!predictions.find(options.headline) && !predictions.models.empty())
    kept.options.headline = predictions.models.front().name;
  if (fold && !fitted.best_members.empty() && predictions.find(fitted.best_members.at(*fold)))
    kept.best_members = {fitted.best_members[*fold]};
  return write_results(predictions, kept, true, output);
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
