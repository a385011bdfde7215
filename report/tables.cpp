#include "report/tables.h"

#include <algorithm>
#include <format>

#include "report/metric_columns.h"
#include "report/sentences.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;
using namespace shown;

const ShownMetrics decision = {{{"Sensitivity", Style::percent}, at(Binary::recall, 1)},
                               {{"Specificity", Style::percent}, at(Binary::specificity, 1)},
                               {{"PPV", Style::percent}, at(Binary::precision, 1)},
                               {{"NPV", Style::percent}, at(Binary::precision, 0)}};

// `first` is the position of the log loss.
ShownMetrics losses(size_t first) {
  return {{{"Log loss", Style::decimal}, first},
          {{"Brier", Style::decimal}, first + 1},
          {{"ECE", Style::decimal}, first + 2}};
}

template <class Scope>
ShownMetrics class_metrics(Scope scope) {
  return {{{"Precision", Style::percent}, at(Binary::precision, scope)},
          {{"Recall", Style::percent}, at(Binary::recall, scope)},
          {{"Specificity", Style::percent}, at(Binary::specificity, scope)},
          {{"F1", Style::percent}, at(Binary::f1, scope)},
          {{"Jaccard", Style::percent}, at(Binary::jaccard, scope)},
          {{"AU-ROC", Style::decimal}, at(Binary::auroc, scope)},
          {{"AU-PR", Style::decimal}, at(Binary::aupr, scope)}};
}

ShownMetrics main_metrics(const Results& results) {
  if (results.has_findings()) return {auroc, aupr, macro_f1};
  return {accuracy, balanced, macro_f1, mcc, auroc};
}

Column count_column(const Results& results) {
  std::string title = results.nouns();
  title.front() = static_cast<char>(std::toupper(title.front()));
  return {title, Style::count};
}

Table differences_table(const Results& results, const std::vector<Comparison>& comparisons,
                        const std::string& lead, const char* first) {
  Table table{std::format("{}, on the same resamples; {} Each p is two-sided and adjusted by Holm's method "
                          "for the rows of its column. "
                          "The intervals are not adjusted.",
                          lead,
                          results.has_findings()
                              ? "all are macro averages, and F1 is in points."
                              : "accuracy and F1 are in points, and F1 and AU-ROC are macro averages."),
              {{first}}};
  const Shown f1{{"F1", Style::percent}, macro_f1.metric}, roc{{"AU-ROC", Style::decimal}, auroc.metric};
  const ShownMetrics shown = results.has_findings()
                                 ? ShownMetrics{roc, {{"AU-PR", Style::decimal}, aupr.metric}, f1}
                                 : ShownMetrics{lead_metric(results), f1, mcc, roc};
  for (const Shown& one : shown) {
    table.columns.push_back(
        {one.column.title, one.column.style == Style::percent ? Style::points : Style::signed_decimal});
    table.columns.push_back({"p (" + one.column.title + ")", Style::p_value});
  }
  for (const Comparison& comparison : comparisons) {
    auto& row = table.rows.emplace_back(1, comparison.model);
    for (const Shown& one : shown) {
      const Difference& difference = comparison.in(one.metric);
      row.insert(row.end(), {Cell(difference.value, difference.interval), Cell(difference.p_holm)});
    }
  }
  return table;
}

bool shows_validation(const Results& results) {
  return results.predictions.has_validation() && results.predictions.names_with(Role::member).size() > 1;
}

// To a table with a row for each model. An ensemble was fitted on those rows, so its score would flatter it.
void add_validation(const Results& results, Table& table) {
  if (!shows_validation(results)) return;
  const Shown& score = lead_metric(results).metric == accuracy.metric ? accuracy : auroc;
  table.caption += std::format(" To choose among members, use their {} on validation.", in_sentence(score));
  table.columns.push_back({"Validation", score.column.style});
  auto row = table.rows.begin();
  for (const size_t m : display_order(results)) {
    const ModelResult& result = results.analysis.models[m];
    const double value = &score == &accuracy ? result.validation_accuracy : result.validation_macro_auroc;
    (row++)->emplace_back(results.predictions.models[m].role == Role::ensemble ? undefined : value);
  }
}

std::string kind_of(const Results& results, const Model& model) {
  if (model.role != Role::ensemble) return role_name(model.role);
  const FittedModel& fitted = results.fitted.model(model.name);
  return is_alias(fitted) ? "same as " + fitted.members.front() : fitted.method;
}

}  // namespace

std::vector<size_t> display_order(const Results& results) {
  std::vector<size_t> order = {results.analysis.headline};
  for (const Role role : {Role::ensemble, Role::member, Role::clinical, Role::control})
    for (size_t m = 0; m < results.predictions.models.size(); ++m)
      if (results.predictions.models[m].role == role && m != order.front()) order.push_back(m);
  return order;
}

Table summary_table(const Results& results) {
  const Shown& lead = lead_metric(results);
  ShownMetrics others = next_metrics(results);
  // The validation score takes the room of the last.
  if (shows_validation(results)) others.resize(2);
  Table table = make_table(how_to_read(results), {{"Model"}, {"Kind"}, lead.column}, others);
  for (const size_t m : display_order(results)) {
    const Model& model = results.predictions.models[m];
    const Estimate& test = results.analysis.models[m].test;
    auto& row = add_row(table, {model.name, kind_of(results, model)}, test, {lead});
    for (const Shown& one : others) row.emplace_back(test.mean[one.metric]);
  }
  add_validation(results, table);
  return table;
}

Table models_table(const Results& results) {
  ShownMetrics shown = main_metrics(results);
  if (!results.has_findings()) shown.push_back(aupr);
  Table table = make_table(how_to_read(results), {{"Model"}, {"Kind"}}, shown);
  table.stressed_row = 0;
  for (const size_t m : display_order(results)) {
    const Model& model = results.predictions.models[m];
    add_row(table, {model.name, kind_of(results, model)}, results.analysis.models[m].test, shown);
  }
  add_validation(results, table);
  return table;
}

Table metrics_table(const Results& results) {
  Table table{how_to_read(results), {{"Model"}, {"Class"}, {"Metric"}, {"Value", Style::decimal}}};
  const auto& classes = results.predictions.classes;
  for (const size_t m : display_order(results)) {
    const std::string& name = results.predictions.models[m].name;
    const Estimate& test = results.analysis.models[m].test;
    for (size_t metric = results.has_findings() ? overall_names.size() : 0; metric < metric_count(0);
         ++metric)
      table.rows.push_back({name, "", metric_name(metric), cell_of(test, metric)});
    for (int k = 0; k < classes.size(); ++k)
      for (size_t b = 0; b < binary_names.size(); ++b)
        table.rows.push_back(
            {name, classes[k], std::string(binary_names[b]), cell_of(test, at(static_cast<Binary>(b), k))});
  }
  return table;
}

Table auxiliary_table(const Results& results) {
  const ShownMetrics shown = {
      accuracy, decision[0], decision[1], {{"AU-ROC", Style::decimal}, at(Binary::auroc, 1)}};
  Table table = make_table("Models of one class against the rest, which join no ensemble.",
                           {{"Model"}, {"Class"}}, shown);
  for (size_t m = 0; m < results.predictions.models.size(); ++m)
    if (const Model& model = results.predictions.models[m]; model.role == Role::auxiliary)
      add_row(table, {model.name, results.predictions.classes[model.target]}, results.analysis.models[m].test,
              shown);
  return table;
}

Table seeds_table(const Results& results) {
  Table table = make_table("Mean ± SD over seeds, of each seed's mean over the same folds.",
                           {{"Member"}, {"Seeds", Style::count}}, main_metrics(results));
  for (const SeedSpread& spread : results.analysis.seeds) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{spread.name, Cell(spread.models.size())});
    for (const Shown& one : main_metrics(results))
      row.emplace_back(spread.mean[one.metric], Interval{}, spread.deviation[one.metric]);
  }
  return table;
}

Table comparisons_table(const Results& results) {
  if (results.analysis.comparisons.empty()) return {};
  return differences_table(results, results.analysis.comparisons,
                           "Differences from " + reference_phrase(results), "Model");
}

Table baselines_table(const Results& results) {
  return differences_table(results, results.analysis.baselines,
                           results.headline().name + " less each baseline", "Baseline");
}

Table t_test_table(const Results& results) {
  if (results.has_findings()) return {};
  Table table{
      "A one-sided, pooled two-sample t-test on each image's probability of its true class, as some papers "
      "report it. It ignores pairing and patients, and rewards confidence as well as accuracy.",
      {{"Model"},
       {"Mean probability", Style::decimal},
       {"Reference's", Style::decimal},
       {"t", Style::decimal},
       {"p", Style::p_value},
       {"Adjusted p", Style::p_value}}};
  for (const auto& [model, differences, test, findings] : results.analysis.comparisons)
    table.rows.push_back({model, test.mean, test.reference_mean, test.t, test.p, test.p_holm});
  return table;
}

Table calibration_table(const Results& results) {
  const bool findings = results.has_findings();
  Table table{
      findings
          ? std::format("Test {0}, before and after each finding is calibrated on its fold's validation {0}. "
                        "All are macro averages.",
                        results.nouns())
          : std::format(
                "Test {0}, before and after scaling by a temperature fitted on each fold's validation {0}. A "
                "temperature above 1 softens an overconfident model.",
                results.nouns()),
      {{"Model"}}};
  table.stressed_row = 0;
  if (!findings) table.columns.push_back({"Temperature", Style::decimal});
  const ShownMetrics shown =
      findings ? losses(at(Binary::log_loss, Average::macro)) : losses(at(Overall::log_loss));
  for (const Shown& loss : shown)
    table.columns.insert(table.columns.end(),
                         {loss.column, {loss.column.title + ", scaled", Style::decimal}});
  for (const size_t m : display_order(results)) {
    const std::string& name = results.predictions.models[m].name;
    const ModelResult& result = results.analysis.models[m];
    auto& row = table.rows.emplace_back(1, name);
    if (!findings) row.emplace_back(calibration_of(results.fitted.model(name), {}).temperature);
    for (const Shown& loss : shown)
      row.insert(row.end(), {result.test.mean[loss.metric], result.calibrated[loss.metric]});
  }
  return table;
}

Table operating_point_table(const Results& results) {
  const Options& options = results.fitted.options;
  const int positive = positive_class(options, results.predictions.classes);
  if (positive < 0) return {};
  const FindingCount& count =
      (results.has_findings() ? results.analysis.findings : results.analysis.classes)[positive];
  Table table = make_table(
      std::format("Flagging {} ({} of {} {}) at thresholds that reach {:g}% specificity on validation. {}",
                  options.positive, count.positives, count.known, results.nouns(), 100 * options.specificity,
                  how_to_read(results)),
      {{"Model"}, {"Mean threshold", Style::decimal}}, decision);
  table.stressed_row = 0;
  for (const size_t m : display_order(results)) {
    const std::string& name = results.predictions.models[m].name;
    if (const auto& point = results.analysis.models[m].operating_point)
      add_row(table,
              {name, *calibration_of(results.fitted.model(name), {}).threshold,
               rate_cell(*point, decision[0].metric, count.positive_patients),
               rate_cell(*point, decision[1].metric, count.negative_patients)},
              *point, {decision[2], decision[3]});
  }
  return table;
}

Table weights_table(const Results& results) {
  Table table{
      std::format("Each member's weight in each fold{}. Only validation images were used to choose any.",
                  results.has_findings() ? ", as the mean over the findings" : ""),
      {{"Ensemble"}, {"Member"}, {"Fold"}, {"Weight", Style::decimal}}};
  for (const size_t m : display_order(results)) {
    const FittedModel& ensemble = results.fitted.model(results.predictions.models[m].name);
    if (ensemble.members.size() < 2) continue;
    for (size_t member = 0; member < ensemble.members.size(); ++member)
      for (size_t k = 0; k < ensemble.combiners.size(); ++k)
        if (const double weight = ensemble.combiners[k].mean_weight(member); !std::isnan(weight))
          table.rows.push_back(
              {ensemble.name, ensemble.members[member], results.fitted_fold_name(k), weight});
  }
  return table;
}

Table classes_table(const Results& results) {
  if (results.has_findings()) return {};
  const auto& classes = results.predictions.classes;
  const ModelResult& result = results.headline_result();
  Table table = make_table(results.headline().name + ", each class against the rest. " + how_to_read(results),
                           {{"Class"}, count_column(results), {"Right", Style::count}}, class_metrics(0));
  for (int k = 0; k < classes.size(); ++k) {
    const FindingCount& count = results.analysis.classes[k];
    auto& row = table.rows.emplace_back(
        std::vector<Cell>{classes[k], Cell(count.positives), result.confusion[k * classes.size() + k]});
    for (const Shown& one : class_metrics(k))
      row.push_back(one.metric == at(Binary::recall, k)
                        ? rate_cell(result.test, one.metric, count.positive_patients)
                    : one.metric == at(Binary::specificity, k)
                        ? rate_cell(result.test, one.metric, count.negative_patients)
                        : cell_of(result.test, one.metric));
  }
  const double units = results.analysis.units;
  for (size_t a = 0; a < average_names.size(); ++a)
    add_row(table, {std::format("{} average", average_names[a]), units, units * result.pooled_accuracy},
            result.test, class_metrics(static_cast<Average>(a)));
  return table;
}

Table folds_table(const Results& results) {
  const ShownMetrics shown = main_metrics(results);
  Table table = make_table(
      results.headline().name + " in each fold.",
      {{"Fold"}, {"Validation " + results.nouns(), Style::count}, {"Test " + results.nouns(), Style::count}},
      shown);
  const auto& folds = results.predictions.folds;
  for (size_t k = 0; folds.size() > 1 && k < folds.size(); ++k) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{
        results.predictions.fold_name(k), Cell(folds[k].validation.size()), Cell(folds[k].test.size())});
    for (const Shown& one : shown) row.emplace_back(results.headline_result().test.folds[k][one.metric]);
  }
  return table;
}

Table subgroups_table(const Results& results) {
  const bool findings = results.has_findings();
  const ShownMetrics shown = findings ? ShownMetrics{auroc, aupr} : ShownMetrics{accuracy, balanced, auroc};
  std::vector<Column> columns = {{"Column"}, {"Value"}, {"Images", Style::count}};
  if (results.has_patients()) columns.push_back({"Patients", Style::count});
  Table table = make_table(std::format("{} by subgroup, on the test {} of all folds together.",
                                       results.headline().name, results.nouns()),
                           columns, shown);
  if (findings) {
    table.caption +=
        " A row averages the findings that it has positives and negatives of, and AU-PR rises with "
        "prevalence, so rows may differ for those reasons.";
    table.columns.push_back({"Findings", Style::count});
  }
  const bool flagging = results.headline_result().operating_point.has_value();
  if (flagging) table.columns.insert(table.columns.end(), {decision[0].column, decision[1].column});
  if (flagging && findings)
    table.caption += " Sensitivity and specificity are for " + results.fitted.options.positive + ".";
  for (const SubgroupResult& group : results.analysis.subgroups) {
    std::vector<Cell> cells = {group.column, group.value, Cell(group.images)};
    if (results.has_patients()) cells.emplace_back(group.patients);
    auto& row = add_row(table, cells, group.test, shown);
    const auto is_averaged = [](const FindingCount& count) {
      return !count.too_few && count.fewer_patients() > 0;
    };
    if (findings) row.emplace_back(std::ranges::count_if(group.findings, is_averaged));
    for (size_t d = 0; flagging && d < 2; ++d)
      row.push_back(group.operating_point ? cell_of(*group.operating_point, decision[d].metric)
                                          : Cell(undefined));
  }
  return table;
}

}  // namespace consilium::report
