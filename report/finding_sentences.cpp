#include "report/finding_sentences.h"

#include <algorithm>
#include <format>

#include "ensemble/shrinkage.h"
#include "report/finding_tables.h"
#include "report/metric_columns.h"
#include "report/phrases.h"
#include "report/sentences.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

constexpr size_t most_named = 8;

template <class Select>
std::vector<std::string> findings_where(const Results& results, const Select& select,
                                        bool with_counts = false) {
  std::vector<std::string> names;
  for (const int k : finding_order(results)) {
    const FindingCount& count = results.analysis.findings[k];
    if (!select(count, k)) continue;
    names.push_back(results.predictions.classes[k]);
    if (with_counts)
      names.back() += count.positive_patients <= count.negative_patients
                          ? " (" + counted(count.positive_patients, "positive patient") + ")"
                          : " (" + counted(count.negative_patients, "negative patient") + ")";
  }
  return names;
}

}  // namespace

std::string areas_phrase(const Results& results) {
  const auto& counts = results.analysis.findings;
  const size_t averaged = std::ranges::count(counts, false, &FindingCount::too_few);
  if (averaged == 0) return "no finding can be scored";
  const Estimate& test = results.headline_result().test;
  return std::format("macro AU-ROC {} and macro AU-PR {} over {}{},",
                     with_interval(test, shown::auroc.metric, Style::decimal),
                     with_interval(test, shown::aupr.metric, Style::decimal),
                     averaged < counts.size() ? std::format("{} of ", averaged) : "",
                     counted(counts.size(), "finding"));
}

std::string finding_guess_sentence(const Results& results) {
  std::vector<double> prevalences;
  for (const FindingCount& count : results.analysis.findings)
    if (!count.too_few) prevalences.push_back(count.prevalence());
  if (prevalences.empty()) return {};
  return std::format(
      "Guessing scores 0.500 and the mean prevalence, {}, or somewhat more where positives are few.",
      format_number(mean_of(prevalences), Style::decimal));
}

std::string findings_against(const Results& results, const Comparison& baseline) {
  const auto& gains = baseline.findings;
  const auto tested =
      findings_where(results, [&](const FindingCount&, int k) { return !std::isnan(gains[k].p_holm); });
  const auto others = findings_where(results, [&](const FindingCount&, int k) {
    return gains[k].p_holm >= 0.05 || (gains[k].p_holm < 0.05 && gains[k].value <= 0);
  });
  if (tested.empty()) return {};
  const size_t better = tested.size() - others.size();
  return std::format(" {} is clearly ahead on {} of {} tested{}.", results.headline().name,
                     better == 0 ? "none" : std::to_string(better), counted(tested.size(), "finding"),
                     others.empty() || better == 0 ? "" : ", but not on " + listed(others, most_named));
}

std::string threshold_sentence(const Results& results) {
  const Options& options = results.fitted.options;
  if (!results.external && !results.predictions.has_validation())
    return "Where a fold has no validation rows, none was fitted.";
  const std::string held = std::format("reach {:g}% specificity", 100 * options.specificity);
  const std::string lead = "Thresholds were chosen on validation " + results.nouns();
  if (options.positive.empty()) return lead + " for the highest MCC.";
  const int positive = positive_class(options, results.predictions.classes);
  if (positive < 0) return lead + " to " + held + ".";
  return std::format("{} for the highest MCC, and that of {} to {}.", lead,
                     results.predictions.classes[positive], held);
}

std::vector<std::string> finding_notes(const Results& results) {
  std::vector<std::string> notes;
  const auto note = [&](const std::string& lead, const std::vector<std::string>& names) {
    if (!names.empty()) notes.push_back(lead + ": " + listed(names, most_named) + ".");
  };
  note(std::format("Left out of the macro figures, since no test {} has a label for them", results.noun()),
       findings_where(results, [](const FindingCount& count, int) { return count.known == 0; }));
  note(std::format("Left out of the macro figures, with too few positives or negatives{}",
                   results.predictions.folds.size() > 1 ? " for each fold to have one" : ""),
       findings_where(
           results, [](const FindingCount& count, int) { return count.known > 0 && count.too_few; }, true));
  if (results.fitted.options.resamples > 0)
    note(std::format("With under {} positive or negative patients a finding's intervals are too narrow, and "
                     "with under {} the bootstrap gives none",
                     few_patients, fewest_for_interval),
         findings_where(
             results,
             [](const FindingCount& count, int) {
               return !count.too_few && count.fewer_patients() < few_patients;
             },
             true));
  return notes;
}

std::vector<std::string> finding_methods(const Results& results) {
  std::vector<std::string> sentences;
  if (!results.external && results.predictions.has_validation())
    sentences.push_back(std::format(
        "Each finding was calibrated by a logistic regression on its logit. {} What was fitted for a finding "
        "was drawn towards "
        "what suited all findings, by half for weights and thresholds at {:g} validation positives.",
        threshold_sentence(results), few_positives));
  sentences.push_back(
      std::format("Each finding was scored on the {} of which it was known, and AU-PR is the average "
                  "precision. Macro averages "
                  "cover the findings with positives and negatives in every fold.",
                  results.nouns()));
  return sentences;
}

}  // namespace consilium::report
