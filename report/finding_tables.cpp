#include "report/finding_tables.h"

#include <algorithm>
#include <numeric>

#include "report/metric_columns.h"
#include "report/sentences.h"
#include "report/svg.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

// A figure from some of the folds, and a handful of positives, would mislead beside the others.
Cell finding_cell(const Results& results, size_t model, Binary metric, int finding) {
  if (results.analysis.findings[finding].too_few) return undefined;
  const Estimate& test = results.analysis.models[model].test;
  return {test.mean[at(metric, finding)], test.intervals[at(metric, finding)]};
}

std::vector<int> scored_findings(const Results& results) {
  std::vector<int> order = finding_order(results);
  std::erase_if(order, [&](int k) { return results.analysis.findings[k].too_few; });
  return order;
}

std::string remark_on(const FindingCount& count) {
  if (count.known == 0) return "not labelled";
  const std::string side = count.positive_patients <= count.negative_patients ? "positives" : "negatives";
  if (count.fewer_patients() == 0) return "no " + side;
  if (count.too_few) return "too few " + side + " for the folds";
  return count.fewer_patients() < few_patients ? "few " + side : "";
}

Table areas_table(const Results& results, const std::string& lead) {
  return {
      lead + " " + how_to_read(results, false),
      {{"Finding"}, {"AU-ROC", Style::decimal}, {"AU-PR", Style::decimal}, {"Prevalence", Style::percent}}};
}

std::vector<Cell>& add_areas(const Results& results, const std::string& name, int k, Table& table) {
  const size_t headline = results.analysis.headline;
  return table.rows.emplace_back(std::vector<Cell>{name, finding_cell(results, headline, Binary::auroc, k),
                                                   finding_cell(results, headline, Binary::aupr, k),
                                                   results.analysis.findings[k].prevalence()});
}

}  // namespace

std::vector<int> finding_order(const Results& results) {
  const auto& counts = results.analysis.findings;
  std::vector<int> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](int k) { return std::pair(counts[k].too_few, -counts[k].positives); });
  return order;
}

std::vector<Baseline> baselines_of(const Results& results) {
  const Analysis& analysis = results.analysis;
  std::vector<Baseline> baselines;
  for (const auto& [title, model] : {std::pair{"Control", analysis.control}, {"Clinical", analysis.clinical}})
    for (const Comparison& comparison : analysis.baselines)
      if (model && comparison.model == results.predictions.models[*model].name)
        baselines.push_back({title, *model, comparison});
  return baselines;
}

Table findings_table(const Results& results) {
  Table table = areas_table(
      results, results.headline().name +
                   " on each finding. Guessing scores an AU-ROC of 0.5, and an AU-PR near the prevalence.");
  table.columns.push_back({"Positives", Style::count});
  const std::vector<Baseline> baselines = baselines_of(results);
  for (const char* area : {" AU-ROC", " AU-PR"})
    for (const Baseline& baseline : baselines)
      table.columns.push_back({baseline.title + area, Style::decimal});
  const auto& counts = results.analysis.findings;
  for (const int k : finding_order(results)) {
    auto& row = add_areas(results, results.predictions.classes[k], k, table);
    row.emplace_back(counts[k].positives);
    for (const Binary area : {Binary::auroc, Binary::aupr})
      for (const Baseline& baseline : baselines)
        row.push_back(finding_cell(results, baseline.model, area, k));
    row.front().remark = remark_on(counts[k]);
  }
  return table;
}

Table findings_summary_table(const Results& results) {
  constexpr size_t most_rows = 30, most_letters = 21;
  std::vector<int> order = finding_order(results);
  const std::vector<Baseline> baselines = baselines_of(results);
  const std::string which = order.size() > most_rows ? "the " + std::to_string(most_rows) +
                                                           " commonest findings; metrics.json has all"
                                                     : "each finding";
  Table table =
      areas_table(results, results.headline().name + " on " + which +
                               (baselines.empty() ? "." : ". For a baseline, its AU-ROC is shown."));
  for (const Baseline& baseline : baselines) table.columns.push_back({baseline.title, Style::decimal});
  order.resize(std::min(order.size(), most_rows));
  for (const int k : order) {
    auto& row = add_areas(results, shortened(results.predictions.classes[k], most_letters), k, table);
    for (const Baseline& baseline : baselines)
      row.emplace_back(finding_cell(results, baseline.model, Binary::auroc, k).value);
  }
  return table;
}

Table finding_baselines_table(const Results& results) {
  const std::vector<Baseline> baselines = baselines_of(results);
  if (baselines.empty()) return {};
  Table table{"The AU-ROC of " + results.headline().name +
                  " less that of each baseline, on the same resamples. Each p is two-sided and "
                  "adjusted by Holm's method over the findings. The intervals are not adjusted.",
              {{"Finding"}}};
  for (const Baseline& baseline : baselines)
    table.columns.insert(table.columns.end(), {{baseline.title, Style::signed_decimal},
                                               {"p (" + baseline.title + ")", Style::p_value}});
  for (const int k : scored_findings(results)) {
    auto& row = table.rows.emplace_back(1, results.predictions.classes[k]);
    for (const Baseline& baseline : baselines) {
      const Difference& difference = baseline.comparison.findings[k];
      row.insert(row.end(), {Cell(difference.value, difference.interval), Cell(difference.p_holm)});
    }
  }
  return table;
}

Table finding_calibration_table(const Results& results) {
  Table table{results.headline().name + " on test " + results.nouns() +
                  ", before and after each logit is divided by a temperature and shifted. Both are means "
                  "over the folds.",
              {{"Finding"}, {"Temperature", Style::decimal}, {"Shift", Style::signed_decimal}}};
  for (const std::string loss : {"Brier", "ECE"})
    table.columns.insert(table.columns.end(), {{loss, Style::decimal}, {loss + ", scaled", Style::decimal}});
  const ModelResult& result = results.headline_result();
  const Calibration mean = calibration_of(results.fitted.model(results.headline().name), {});
  for (const int k : scored_findings(results)) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{
        results.predictions.classes[k], mean.findings[k].temperature, mean.findings[k].shift});
    for (const Binary loss : {Binary::brier, Binary::ece})
      row.insert(row.end(), {result.test.mean[at(loss, k)], result.calibrated[at(loss, k)]});
  }
  return table;
}

Table finding_thresholds_table(const Results& results) {
  if (!results.has_findings()) return {};
  Table table{results.headline().name + " at each finding's threshold. " + threshold_sentence(results) + " " +
                  how_to_read(results, false),
              {{"Finding"},
               {"Positives", Style::count},
               {"Sensitivity", Style::percent},
               {"Specificity", Style::percent},
               {"PPV", Style::percent},
               {"F1", Style::percent},
               {"MCC", Style::decimal},
               {"Mean threshold", Style::decimal}}};
  const Calibration mean = calibration_of(results.fitted.model(results.headline().name), {});
  for (const int k : scored_findings(results)) {
    if (!mean.findings[k].threshold) continue;
    auto& row = table.rows.emplace_back(1, results.predictions.classes[k]);
    const FindingCount& count = results.analysis.findings[k];
    row.emplace_back(count.positives);
    for (const auto& [rate, patients] :
         {std::pair{Binary::recall, count.positive_patients}, {Binary::specificity, count.negative_patients}})
      row.emplace_back(rate_cell(results.headline_result().test, at(rate, k), patients)).deviation =
          undefined;
    for (const Binary metric : {Binary::precision, Binary::f1, Binary::mcc})
      row.push_back(finding_cell(results, results.analysis.headline, metric, k));
    row.emplace_back(*mean.findings[k].threshold);
  }
  return table;
}

Table finding_weights_table(const Results& results) {
  const FittedModel& ensemble = results.fitted.model(results.headline().name);
  const auto& folds = ensemble.combiners;
  if (std::ranges::count(folds, Rule::weighted_by_finding, &Combiner::rule) == 0) return {};
  Table table{"Each member's weight in " + ensemble.name + ", as the mean over the folds.", {{"Finding"}}};
  for (const int k : finding_order(results)) table.rows.emplace_back(1, results.predictions.classes[k]);
  for (size_t m = 0; m < ensemble.members.size(); ++m) {
    if (std::ranges::none_of(folds, [m](const Combiner& fold) { return fold.uses(m); })) continue;
    table.columns.push_back({ensemble.members[m], Style::decimal});
    auto row = table.rows.begin();
    for (const int k : finding_order(results)) {
      double sum = 0;
      for (const Combiner& fold : folds)
        sum += fold.by_finding.empty() ? fold.weights[m] : fold.by_finding[m][k];
      (row++)->emplace_back(sum / folds.size());
    }
  }
  return table;
}

}  // namespace consilium::report
