#include "report/sentences.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <set>

#include "ensemble/methods.h"
#include "report/finding_sentences.h"
#include "report/metric_columns.h"
#include "report/phrases.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

constexpr size_t accuracy = at(Overall::accuracy);

std::string accuracy_text(const Estimate& estimate) {
  return with_interval(estimate, accuracy, Style::percent);
}

// Test images of each class.
std::vector<double> class_sizes(const Results& results) {
  const size_t classes = results.predictions.classes.size();
  const auto& confusion = results.headline_result().confusion;
  std::vector<double> sizes;
  for (auto row = confusion.begin(); row != confusion.end(); row += classes)
    sizes.push_back(std::reduce(row, row + classes));
  return sizes;
}

void note_absent_classes(const Predictions& predictions, std::vector<int> Fold::* split,
                         std::string_view split_name, std::string_view effect,
                         std::vector<std::string>& notes) {
  if (predictions.has_findings()) return;
  std::set<std::string> absent;
  for (const Fold& fold : predictions.folds) {
    const std::vector<int> labels = predictions.targets_of(fold.*split).class_indices();
    for (int k = 0; !labels.empty() && k < predictions.classes.size(); ++k)
      if (std::ranges::count(labels, k) == 0) absent.insert(predictions.classes[k]);
  }
  if (absent.empty()) return;
  notes.push_back(std::format("There are no {} images of {}{}: {}.", split_name,
                              listed({absent.begin(), absent.end()}),
                              predictions.folds.size() > 1 ? " in at least one fold" : "", effect));
}

size_t patients_on_both_sides(const Predictions& predictions) {
  std::set<std::string_view> both;
  for (const Fold& fold : predictions.folds) {
    std::set<std::string_view> validating;
    for (const int image : fold.validation) validating.insert(predictions.images[image].group);
    for (const int image : fold.test)
      if (const auto& group = predictions.images[image].group; !group.empty() && validating.contains(group))
        both.insert(group);
  }
  return both.size();
}

std::string data_sentence(const Results& results) {
  std::vector<std::string> parts;
  const std::vector<double> sizes = class_sizes(results);
  parts.reserve(sizes.size());
  for (size_t k = 0; k < sizes.size(); ++k)
    parts.push_back(std::format("{:.0f} {}", sizes[k], results.predictions.classes[k]));
  const size_t folds = results.predictions.folds.size();
  const std::string over =
      folds == 1 ? ""
      : results.analysis.repeated_tests
          ? std::format(", and are means over the models of {} folds, which share test images", folds)
          : std::format(", and are means over {} folds, with each image tested once", folds);
  return std::format("Metrics were computed on {}{}{}.", test_set_phrase(results),
                     parts.empty() ? "" : " (" + listed(parts) + ")", over);
}

std::string unit_sentence(const Results& results) {
  return std::format("Each {} was scored by the mean of its images' probabilities{}.",
                     results.noun() == patient_unit ? "patient"
                                                    : "unit, a patient's images with one value of '" +
                                                          results.fitted.options.unit + "',",
                     results.has_findings() ? ", and had a finding if any of them had it"
                                            : ", and apart for each class that they had");
}

// Empty if the headline is that model.
std::string against_baseline(const Results& results, size_t model) {
  const auto& baselines = results.analysis.baselines;
  const auto found = std::ranges::find(baselines, results.predictions.models[model].name, &Comparison::model);
  if (found == baselines.end() || std::isnan(found->in(shown::auroc.metric).value)) return {};
  return std::format(" The macro AU-ROC of {} differs from the baseline's by {}.{}", results.headline().name,
                     difference_phrase(found->in(shown::auroc.metric), Style::signed_decimal),
                     findings_against(results, *found));
}

bool is_above(const Estimate& estimate, size_t metric, double guessing) {
  return estimate.mean[metric] > guessing + 0.05 && !(estimate.intervals[metric].low <= guessing);
}

std::string finding_control_sentences(const Results& results) {
  const Estimate& control = results.analysis.models[*results.analysis.control].test;
  if (std::isnan(control.mean[shown::auroc.metric])) return {};
  const char* verdict = has_shortcut(results)
                            ? "So these findings can in part be told without the lungs, by such things as "
                              "view, device, age or markings, and the other models may use the same clues."
                            : "On average that is not clearly better than guessing, which does not rule out "
                              "shortcuts for one finding or within the lungs' area.";
  return std::format(
             "Shortcut control: a simple model that sees the images with their centre blacked out has a "
             "macro AU-ROC of {}. {}",
             with_interval(control, shown::auroc.metric, Style::decimal), verdict) +
         against_baseline(results, *results.analysis.control);
}

}  // namespace

std::string reference_phrase(const Results& results) {
  const auto& reference = results.analysis.reference;
  if (reference.front() == results.fitted.options.against) return reference.front();
  const std::set<std::string> names(reference.begin(), reference.end());
  return std::format("the member that was best on validation ({}{})", listed({names.begin(), names.end()}),
                     names.size() > 1 ? ", depending on the fold" : "");
}

std::string headline_sentence(const Results& results) {
  const size_t folds = results.predictions.folds.size();
  const std::string score = results.has_findings()
                                ? areas_phrase(results)
                                : "accuracy " + accuracy_text(results.headline_result().test);
  const std::string guess = finding_guess_sentence(results);
  return std::format("{}: {} on {}{}.{}", results.headline().name, score, test_set_phrase(results),
                     folds > 1 ? std::format(", as the mean of {} folds", folds) : "",
                     guess.empty() ? "" : " " + guess);
}

std::string comparison_sentence(const Results& results) {
  const auto& comparisons = results.analysis.comparisons;
  const auto found = std::ranges::find(comparisons, results.headline().name, &Comparison::model);
  if (found == comparisons.end() || results.predictions.names_with(Role::member).size() < 2) return {};
  const Shown& lead = lead_metric(results);
  const Difference& gain = found->in(lead.metric);
  if (std::isnan(gain.value)) return {};
  return std::format(
      "Against {}, its {} differs by {}.", reference_phrase(results), in_sentence(lead),
      difference_phrase(gain, lead.column.style == Style::percent ? Style::points : Style::signed_decimal));
}

std::string interval_sentence(const Results& results) {
  if (results.fitted.options.resamples == 0) return {};
  return std::format(
      "Intervals come from {} bootstrap resamples of patients, drawn once for all folds and models; "
      "they leave out the variance of retraining.",
      results.fitted.options.resamples);
}

bool has_shortcut(const Results& results) {
  if (!results.analysis.control) return false;
  const Estimate& control = results.analysis.models[*results.analysis.control].test;
  if (results.has_findings()) return is_above(control, shown::auroc.metric, 0.5);
  const double guessing =
      1.0 / std::ranges::count_if(class_sizes(results), [](double size) { return size > 0; });
  return is_above(control, at(Overall::balanced_accuracy), guessing);
}

std::string control_sentences(const Results& results) {
  if (!results.analysis.control) return {};
  if (results.has_findings()) return finding_control_sentences(results);
  constexpr auto shortcut =
      "So these classes can be told apart without the lungs, by such things as hospital, device, age or "
      "markings, and the other models may use the same clues. "
      "Test on images from another source before reading their scores as diagnosis.";
  constexpr auto none =
      "It is not clearly better than guessing. That does not rule out shortcuts within the lungs' area.";
  return std::format(
      "Shortcut control: a simple model that sees the images with their centre blacked out scores {}, "
      "where always naming the commonest class scores {}. {}",
      accuracy_text(results.analysis.models[*results.analysis.control].test),
      format_number(std::ranges::max(class_sizes(results)) / results.analysis.units, Style::percent),
      has_shortcut(results) ? shortcut : none);
}

std::string clinical_sentences(const Results& results) {
  if (!results.analysis.clinical) return {};
  const size_t model = *results.analysis.clinical;
  const Estimate& test = results.analysis.models[model].test;
  if (std::isnan(test.mean[shown::auroc.metric])) return {};
  return std::format("Clinical baseline: {}, which sees no image, has {}a macro AU-ROC of {}.{}",
                     results.predictions.models[model].name,
                     results.has_findings() ? "" : "an accuracy of " + accuracy_text(test) + " and ",
                     with_interval(test, shown::auroc.metric, Style::decimal),
                     against_baseline(results, model));
}

std::vector<std::string> unit_notes(const Results& results, const Units& units) {
  const std::string& unit = results.fitted.options.unit;
  std::vector<std::string> notes;
  if (results.analysis.units == results.analysis.images && units.disagreeing == 0)
    notes.push_back(std::format("No two test images share a '{}', so these are results by image.", unit));
  if (units.disagreeing > 0)
    notes.push_back(std::format(
        "The images of {} disagree in their labels. {}", counted(units.disagreeing, "test " + results.noun()),
        results.has_findings()
            ? "A finding counts if any image has it, though the score is the mean over all of them."
            : "Each class of their images is scored apart."));
  if (units.shared_values > 0)
    notes.push_back(
        std::format("Several patients share {} of '{}', and each patient's images are a unit apart. If one "
                    "value means one person, "
                    "the splits can leak: give that column as the patient.",
                    counted(units.shared_values, "value"), unit));
  return notes;
}

std::vector<std::string> caveats(const Results& results) {
  const Predictions& predictions = results.predictions;
  const Options& options = results.fitted.options;
  std::vector<std::string> notes;
  notes.reserve(results.fitted.incomplete.size());
  for (const Incomplete& incomplete : results.fitted.incomplete) notes.push_back(describe(incomplete));
  for (const std::string& name : {options.headline, options.against})
    if (!name.empty() && !predictions.find(name))
      notes.push_back(
          std::format("There are no results for '{}', so another model stands in its place.", name));
  if (!results.external && !predictions.has_validation())
    notes.emplace_back(
        "Validation rows are missing in at least one fold. No temperature or threshold was fitted "
        "there, and no member could be chosen to compare the ensembles with.");
  if (const size_t both = patients_on_both_sides(predictions); both > 0)
    notes.push_back(std::format("The splits leak: {} had both validation and test images in one fold.",
                                counted(both, "patient")));
  std::ranges::move(finding_notes(results), std::back_inserter(notes));
  note_absent_classes(predictions, &Fold::test, "test", "undefined metrics are null and left out of means",
                      notes);
  note_absent_classes(predictions, &Fold::validation, "validation",
                      "weights and calibration were fitted without them", notes);
  if (options.resamples == 0) return notes;
  if (results.analysis.patients > 0.95 * results.analysis.images)
    notes.emplace_back(
        "All or nearly all images count as patients of their own. If more of them share a patient, the "
        "intervals are too narrow.");
  if (results.headline_result().test.mean[accuracy] == 1)
    notes.push_back(
        std::format("With no error to resample, the bootstrap shows no width. Among {}, no errors is still "
                    "consistent with an error rate of up to {:.2g}%.",
                    counted(results.analysis.patients, "patient"),
                    100 * (1 - std::pow(0.05, 1.0 / results.analysis.patients))));
  return notes;
}

std::vector<std::string> methods_sentences(const Results& results) {
  const Options& options = results.fitted.options;
  const FittedModel& headline = results.fitted.model(results.headline().name);
  std::vector<std::string> sentences;
  if (is_alias(headline))
    sentences.push_back(
        std::format("The model '{}' is '{}' alone.", headline.name, headline.members.front()));
  else if (headline.role == Role::ensemble)
    sentences.push_back(std::format("The ensemble '{}' has {} and is {}.", headline.name,
                                    counted(headline.members.size(), "member"),
                                    method_named(headline.method).form(results.fitted.link).summary));
  if (results.external) {
    sentences.emplace_back(
        "Weights, temperatures and thresholds were kept as fitted on the development data.");
  } else if (results.predictions.has_validation()) {
    sentences.push_back(
        std::format("Ensemble weights and {} were chosen within each fold, on its validation images alone.",
                    results.has_findings() ? "calibration" : "a calibration temperature"));
  }
  if (!results.by_image()) sentences.push_back(unit_sentence(results));
  if (results.has_findings())
    std::ranges::move(finding_methods(results), std::back_inserter(sentences));
  else if (results.headline_result().operating_point)
    sentences.push_back(
        std::format("The threshold for {} was set to reach {:g}% specificity on validation {}.",
                    options.positive, 100 * options.specificity, results.nouns()));
  sentences.push_back(data_sentence(results));
  sentences.push_back(std::format("Calibration error uses {} equally wide bins of {} probability.",
                                  calibration_bins, results.has_findings() ? "each finding's" : "the top"));
  if (options.resamples > 0)
    sentences.push_back(
        std::format("95% percentile intervals come from {} bootstrap resamples of patients, shared by "
                    "all folds and models; they leave out the variance of retraining.",
                    options.resamples));
  if (options.resamples > 0 && !results.analysis.comparisons.empty())
    sentences.push_back(
        std::format("Comparisons with {} are two-sided z-tests of the paired difference over its "
                    "bootstrap standard error, adjusted by Holm's method within each metric.",
                    reference_phrase(results)));
  if (results.analysis.control)
    sentences.emplace_back(
        "As a control for shortcuts, a simple model was trained on the same folds with the centre "
        "of each image blacked out.");
  sentences.emplace_back("The analysis was made with Consilium " CONSILIUM_VERSION ".");
  return sentences;
}

}  // namespace consilium::report
