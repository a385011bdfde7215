#include "report/sentences.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <set>

#include "ensemble/methods.h"
#include "report/table.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

constexpr size_t accuracy = at(Overall::accuracy);

std::string counted(size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text += (i == 0 ? "" : i + 1 == items.size() ? " and " : ", ") + items[i];
  return text;
}

std::string with_interval(double value, const Interval& interval, Style style) {
  const std::string range = format_interval(interval, style);
  return format_number(value, style) + (style == Style::points ? " points" : "") +
         (range.empty() ? "" : " (95% interval " + range + ")");
}

std::string accuracy_text(const Estimate& estimate) {
  return with_interval(estimate.mean[accuracy], estimate.intervals[accuracy], Style::percent);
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

std::string test_set_phrase(const Results& results) {
  const Analysis& analysis = results.analysis;
  return counted(analysis.images, results.external ? "external image" : "test image") +
         (analysis.patients < analysis.images ? " in " + counted(analysis.patients, "patient group") : "");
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
  return std::format("Metrics were computed on {} ({}){}.", test_set_phrase(results), listed(parts), over);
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
  return std::format("{}: accuracy {} on {}{}.", results.headline().name,
                     accuracy_text(results.headline_result().test), test_set_phrase(results),
                     folds > 1 ? std::format(", as the mean of {} folds", folds) : "");
}

std::string comparison_sentence(const Results& results) {
  const auto& comparisons = results.analysis.comparisons;
  const auto found = std::ranges::find(comparisons, results.headline().name, &Comparison::model);
  if (found == comparisons.end() || results.predictions.names_with(Role::member).size() < 2) return {};
  const Difference& gain = found->differences.front();
  const std::string sentence =
      std::format("Against {}, its accuracy differs by {}", reference_phrase(results),
                  with_interval(gain.value, gain.interval, Style::points));
  if (std::isnan(gain.p_holm)) return sentence + ".";
  return std::format("{}, which {} (adjusted p {}).", sentence,
                     gain.p_holm < 0.05 ? "is unlikely to be chance" : "could be chance",
                     gain.p_holm < 0.001 ? "< 0.001" : std::format("= {:.3f}", gain.p_holm));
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
  const size_t balanced = at(Overall::balanced_accuracy);
  const double guessing =
      1.0 / std::ranges::count_if(class_sizes(results), [](double size) { return size > 0; });
  return control.mean[balanced] > guessing + 0.05 && !(control.intervals[balanced].low <= guessing);
}

std::string control_sentences(const Results& results) {
  if (!results.analysis.control) return {};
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
      format_number(std::ranges::max(class_sizes(results)) / results.analysis.images, Style::percent),
      has_shortcut(results) ? shortcut : none);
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
    sentences.emplace_back(
        "Ensemble weights and a calibration temperature were chosen within each fold, on its "
        "validation images alone.");
  }
  if (results.headline_result().operating_point)
    sentences.push_back(
        std::format("The threshold for {} was set to reach {:g}% specificity on validation images.",
                    options.positive, 100 * options.specificity));
  sentences.push_back(data_sentence(results));
  sentences.push_back(
      std::format("Calibration error uses {} equally wide bins of the top probability.", calibration_bins));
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
