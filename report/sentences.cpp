#include "report/sentences.h"

#include <algorithm>
#include <format>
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
  const auto& counts = results.analysis.classes;
  parts.reserve(counts.size());
  for (size_t k = 0; k < counts.size(); ++k)
    parts.push_back(std::format("{} {}", counts[k].positives, results.predictions.classes[k]));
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
  return std::format(" The macro AU-ROC of {} differs from this model's by {}.{}", results.headline().name,
                     difference_phrase(found->in(shown::auroc.metric), Style::signed_decimal),
                     findings_against(results, *found));
}

// What a model that sees nothing scores, as a mean over the folds like any other.
struct Guessing {
  size_t commonest = 0;
  double accuracy = 0, balanced_accuracy = 0;

  explicit Guessing(const Results& results) {
    const auto& counts = results.analysis.classes;
    const Predictions& predictions = results.predictions;
    commonest = std::ranges::max_element(counts, {}, &FindingCount::positives) - counts.begin();
    for (const Fold& fold : predictions.folds) {
      const std::vector<int> labels = predictions.targets_of(fold.test).class_indices();
      accuracy += 1.0 * std::ranges::count(labels, commonest) / labels.size() / predictions.folds.size();
      balanced_accuracy += 1.0 / std::set(labels.begin(), labels.end()).size() / predictions.folds.size();
    }
  }
};

std::string class_scores_phrase(const Results& results) {
  const Estimate& test = results.headline_result().test;
  if (!is_imbalanced(results)) return "accuracy " + accuracy_text(test);
  return "balanced accuracy " + with_interval(test, shown::balanced.metric, Style::percent);
}

std::string class_guess_sentences(const Results& results) {
  const auto& counts = results.analysis.classes;
  const auto& names = results.predictions.classes;
  const ModelResult& result = results.headline_result();
  const Guessing guessing(results);
  const std::string naming = std::format("naming {} scores {}.", names[guessing.commonest],
                                         format_number(guessing.accuracy, Style::percent));
  std::string text = "Always " + naming;
  if (is_imbalanced(results)) {
    const size_t rarest = std::ranges::min_element(counts, {},
                                                   [](const FindingCount& count) {
                                                     return std::pair(count.positives == 0, count.positives);
                                                   }) -
                          counts.begin();
    text = std::format(
        "Guessing scores {}. Of the rarest class, {}, it finds {:.0f} of {}. Its accuracy is {}, where "
        "always {}",
        format_number(guessing.balanced_accuracy, Style::percent), names[rarest],
        result.confusion[rarest * names.size() + rarest], counts[rarest].positives,
        accuracy_text(result.test), naming);
  }
  if (std::abs(result.pooled_accuracy - result.test.mean[accuracy]) >= 0.005)
    text += std::format(" The folds differ in size: of all their {} together, {} are right.", results.nouns(),
                        format_number(result.pooled_accuracy, Style::percent));
  return text;
}

std::string control_verdict(const Results& results) {
  const Estimate& control = results.analysis.models[*results.analysis.control].test;
  if (has_shortcut(results))
    return results.has_findings()
               ? "So these findings can in part be told without the lungs, by such things as view, device, "
                 "age or markings, and the other models may use the same clues."
               : "So these classes can be told apart without the lungs, by such things as hospital, device, "
                 "age or "
                 "markings, and the other models may use the same clues. Test on images from another source "
                 "before reading their scores as diagnosis.";
  return std::format(
      "It is {} than guessing. That does not rule out shortcuts {}within the lungs' area.",
      control.intervals[shown::auroc.metric].low > 0.5 ? "only a little better" : "not clearly better",
      results.has_findings() ? "for one finding, or " : "");
}

std::string resampled(const Results& results) {
  return results.has_patients() ? "patients" : "images, with any of one patient kept together";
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
  const bool findings = results.has_findings();
  const std::string score = findings ? areas_phrase(results) : class_scores_phrase(results);
  const std::string guess = findings ? finding_guess_sentence(results) : class_guess_sentences(results);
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
      "Intervals come from {} bootstrap resamples of {}, drawn once for all folds and models; "
      "they leave out the variance of retraining.",
      results.fitted.options.resamples, resampled(results));
}

bool has_shortcut(const Results& results) {
  if (!results.analysis.control) return false;
  const Estimate& control = results.analysis.models[*results.analysis.control].test;
  return control.mean[shown::auroc.metric] > 0.55 && !(control.intervals[shown::auroc.metric].low <= 0.5);
}

std::string control_sentences(const Results& results) {
  if (!results.analysis.control) return {};
  const Estimate& control = results.analysis.models[*results.analysis.control].test;
  const std::string lead =
      "Shortcut control: a simple model that sees the images with their centre blacked out ";
  if (std::isnan(control.mean[shown::auroc.metric]))
    return lead + "cannot be judged, since the folds' test images give it too little to tell apart.";
  return std::format("{}has a macro AU-ROC of {}, where guessing has 0.500. {}{}", lead,
                     with_interval(control, shown::auroc.metric, Style::decimal), control_verdict(results),
                     against_baseline(results, *results.analysis.control));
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
  if (!results.has_patients())
    notes.emplace_back(
        "All or nearly all images count as patients of their own. If more of them share a patient, the "
        "splits can leak and the "
        "intervals are too narrow. Name the patients with --patient-column or --patient-pattern, or in a "
        "column 'patient' for combine.");
  if (options.resamples == 0) return notes;
  if (results.headline_result().test.mean[accuracy] == 1)
    notes.push_back(std::format(
        "With no error to resample, the bootstrap gives no interval. Among {}, no errors is still "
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
    sentences.push_back(std::format(
        "95% percentile intervals{} come from {} bootstrap resamples of {}, shared by "
        "all folds and models; they leave out the variance of retraining.",
        results.has_findings() ? ", centred on the estimates," : "", options.resamples, resampled(results)));
  if (options.resamples > 0 && !results.analysis.comparisons.empty())
    sentences.push_back(
        std::format("Comparisons with {} are two-sided z-tests of the paired difference over its "
                    "bootstrap standard error, adjusted by Holm's method within each metric.",
                    reference_phrase(results)));
  if (results.analysis.control)
    sentences.emplace_back(
        "As a control for shortcuts, a simple model was trained on the same folds with the centre "
        "of each image blacked out.");
  if (results.analysis.clinical)
    sentences.emplace_back("A clinical baseline was trained on the same folds from kept columns alone.");
  sentences.emplace_back("The analysis was made with Consilium " CONSILIUM_VERSION ".");
  return sentences;
}

}  // namespace consilium::report
