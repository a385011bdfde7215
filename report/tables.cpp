#include "report/tables.h"

#include <algorithm>
#include <format>
#include <numeric>

#include "report/sentences.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;

struct Shown {
  Column column;
  size_t metric;
};
using ShownMetrics = std::vector<Shown>;

const Shown accuracy{{"Accuracy", Style::percent}, at(Overall::accuracy)};
const Shown balanced{{"Balanced accuracy", Style::percent}, at(Overall::balanced_accuracy)};
const Shown macro_f1{{"Macro F1", Style::percent}, at(Binary::f1, Average::macro)};
const Shown mcc{{"MCC", Style::decimal}, at(Overall::mcc)};
const Shown auroc{{"Macro AU-ROC", Style::decimal}, at(Binary::auroc, Average::macro)};
const Shown aupr{{"Macro AU-PR", Style::decimal}, at(Binary::aupr, Average::macro)};
const ShownMetrics main_metrics = {accuracy, balanced, macro_f1, mcc, auroc};
const ShownMetrics losses = {{{"Log loss", Style::decimal}, at(Overall::log_loss)},
                             {{"Brier", Style::decimal}, at(Overall::brier)},
                             {{"ECE", Style::decimal}, at(Overall::ece)}};
const ShownMetrics decision = {{{"Sensitivity", Style::percent}, at(Binary::recall, 1)},
                               {{"Specificity", Style::percent}, at(Binary::specificity, 1)},
                               {{"PPV", Style::percent}, at(Binary::precision, 1)},
                               {{"NPV", Style::percent}, at(Binary::precision, 0)}};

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

Table make_table(std::string caption, std::vector<Column> columns, const ShownMetrics& shown = {}) {
  for (const Shown& one : shown) columns.push_back(one.column);
  return {std::move(caption), std::move(columns)};
}

Cell cell_of(const Estimate& estimate, size_t metric) {
  return {estimate.mean[metric], estimate.intervals[metric], estimate.deviation[metric]};
}

std::vector<Cell>& add_row(Table& table, std::vector<Cell> cells, const Estimate& estimate,
                           const ShownMetrics& shown) {
  for (const Shown& one : shown) cells.push_back(cell_of(estimate, one.metric));
  return table.rows.emplace_back(std::move(cells));
}

std::string kind_of(const Results& results, const Model& model) {
  if (model.role != Role::ensemble) return role_name(model.role);
  const FittedModel& fitted = results.fitted.model(model.name);
  return is_alias(fitted) ? "same as " + fitted.members.front() : fitted.method;
}

std::string how_to_read(const Results& results) {
  std::string text =
      results.predictions.folds.size() > 1 ? "Test images; mean ± SD over the folds" : "Test images";
  return text + (results.fitted.options.resamples > 0 ? ", with 95% intervals." : ".");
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
  const ShownMetrics others = {macro_f1, mcc, auroc};
  Table table = make_table(how_to_read(results), {{"Model"}, {"Kind"}, accuracy.column}, others);
  for (const size_t m : display_order(results)) {
    const Model& model = results.predictions.models[m];
    const Estimate& test = results.analysis.models[m].test;
    auto& row = add_row(table, {model.name, kind_of(results, model)}, test, {accuracy});
    for (const Shown& one : others) row.emplace_back(test.mean[one.metric]);
  }
  return table;
}

Table models_table(const Results& results) {
  const ShownMetrics shown = {accuracy, balanced, macro_f1, mcc, auroc, aupr};
  Table table = make_table(how_to_read(results), {{"Model"}, {"Kind"}}, shown);
  table.stressed_row = 0;
  for (const size_t m : display_order(results)) {
    const Model& model = results.predictions.models[m];
    add_row(table, {model.name, kind_of(results, model)}, results.analysis.models[m].test, shown);
  }
  return table;
}

Table metrics_table(const Results& results) {
  Table table{how_to_read(results), {{"Model"}, {"Class"}, {"Metric"}, {"Value", Style::decimal}}};
  const auto& classes = results.predictions.classes;
  for (const size_t m : display_order(results)) {
    const std::string& name = results.predictions.models[m].name;
    const Estimate& test = results.analysis.models[m].test;
    for (size_t metric = 0; metric < metric_count(0); ++metric)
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
                           {{"Member"}, {"Seeds", Style::count}}, main_metrics);
  for (const SeedSpread& spread : results.analysis.seeds) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{spread.name, Cell(spread.models.size())});
    for (const Shown& one : main_metrics)
      row.emplace_back(spread.mean[one.metric], Interval{}, spread.deviation[one.metric]);
  }
  return table;
}

Table comparisons_table(const Results& results) {
  Table table{"", {{"Model"}}};
  if (results.analysis.comparisons.empty()) return table;
  table.caption = std::format(
      "Differences from {}, on the same resamples; accuracy and F1 are in points, "
      "and F1 and AU-ROC are macro averages. "
      "Each p is two-sided and adjusted by Holm's method for the rows of its column. "
      "The intervals are not adjusted.",
      reference_phrase(results));
  const ShownMetrics shown = {
      accuracy, {{"F1", Style::percent}, macro_f1.metric}, mcc, {{"AU-ROC", Style::decimal}, auroc.metric}};
  for (const Shown& one : shown) {
    table.columns.push_back(
        {one.column.title, one.column.style == Style::percent ? Style::points : Style::signed_decimal});
    table.columns.push_back({"p (" + one.column.title + ")", Style::p_value});
  }
  for (const Comparison& comparison : results.analysis.comparisons) {
    auto& row = table.rows.emplace_back(1, comparison.model);
    for (const Shown& one : shown) {
      const Difference& difference =
          *std::ranges::find(comparison.differences, one.metric, &Difference::metric);
      row.insert(row.end(), {Cell(difference.value, difference.interval), Cell(difference.p_holm)});
    }
  }
  return table;
}

Table t_test_table(const Results& results) {
  Table table{
      "A one-sided, pooled two-sample t-test on each image's probability of its true class, as some papers "
      "report it. It ignores pairing and patients, and rewards confidence as well as accuracy.",
      {{"Model"},
       {"Mean probability", Style::decimal},
       {"Reference's", Style::decimal},
       {"t", Style::decimal},
       {"p", Style::p_value},
       {"Adjusted p", Style::p_value}}};
  for (const auto& [model, differences, test] : results.analysis.comparisons)
    table.rows.push_back({model, test.mean, test.reference_mean, test.t, test.p, test.p_holm});
  return table;
}

Table calibration_table(const Results& results) {
  Table table{
      "Test images, before and after scaling by a temperature fitted on each fold's validation images. A "
      "temperature above 1 softens an overconfident model.",
      {{"Model"}, {"Temperature", Style::decimal}}};
  table.stressed_row = 0;
  for (const Shown& loss : losses)
    table.columns.insert(table.columns.end(),
                         {loss.column, {loss.column.title + ", scaled", Style::decimal}});
  for (const size_t m : display_order(results)) {
    const std::string& name = results.predictions.models[m].name;
    const ModelResult& result = results.analysis.models[m];
    auto& row = table.rows.emplace_back(
        std::vector<Cell>{name, calibration_of(results.fitted.model(name), {}).temperature});
    for (const Shown& loss : losses)
      row.insert(row.end(), {result.test.mean[loss.metric], result.calibrated[loss.metric]});
  }
  return table;
}

Table operating_point_table(const Results& results) {
  const Options& options = results.fitted.options;
  Table table = make_table(
      std::format("Flagging {} at thresholds that reach {:g}% specificity on validation images. {}",
                  options.positive, 100 * options.specificity, how_to_read(results)),
      {{"Model"}, {"Mean threshold", Style::decimal}}, decision);
  table.stressed_row = 0;
  for (const size_t m : display_order(results)) {
    const std::string& name = results.predictions.models[m].name;
    if (const auto& point = results.analysis.models[m].operating_point)
      add_row(table, {name, *calibration_of(results.fitted.model(name), {}).threshold}, *point, decision);
  }
  return table;
}

Table weights_table(const Results& results) {
  Table table{"Each member's weight in each fold. Only validation images were used to choose any.",
              {{"Ensemble"}, {"Member"}, {"Fold"}, {"Weight", Style::decimal}}};
  for (const size_t m : display_order(results)) {
    const FittedModel& ensemble = results.fitted.model(results.predictions.models[m].name);
    if (ensemble.members.size() < 2) continue;
    for (size_t member = 0; member < ensemble.members.size(); ++member)
      for (size_t k = 0; k < ensemble.combiners.size(); ++k)
        if (ensemble.combiners[k].rule == Rule::weighted)
          table.rows.push_back({ensemble.name, ensemble.members[member], results.fitted_fold_name(k),
                                ensemble.combiners[k].weights[member]});
  }
  return table;
}

Table classes_table(const Results& results) {
  const auto& classes = results.predictions.classes;
  const ModelResult& result = results.headline_result();
  Table table = make_table(results.headline().name + ", each class against the rest. " + how_to_read(results),
                           {{"Class"}, {"Images", Style::count}}, class_metrics(0));
  for (int k = 0; k < classes.size(); ++k) {
    const auto row = result.confusion.begin() + k * classes.size();
    add_row(table, {classes[k], std::reduce(row, row + classes.size())}, result.test, class_metrics(k));
  }
  for (size_t a = 0; a < average_names.size(); ++a)
    add_row(table, {std::format("{} average", average_names[a]), Cell(results.analysis.images)}, result.test,
            class_metrics(static_cast<Average>(a)));
  return table;
}

Table folds_table(const Results& results) {
  Table table = make_table(results.headline().name + " in each fold.",
                           {{"Fold"}, {"Validation images", Style::count}, {"Test images", Style::count}},
                           main_metrics);
  const auto& folds = results.predictions.folds;
  for (size_t k = 0; folds.size() > 1 && k < folds.size(); ++k) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{
        results.predictions.fold_name(k), Cell(folds[k].validation.size()), Cell(folds[k].test.size())});
    for (const Shown& one : main_metrics)
      row.emplace_back(results.headline_result().test.folds[k][one.metric]);
  }
  return table;
}

Table subgroups_table(const Results& results) {
  const ShownMetrics shown = {accuracy, balanced, auroc};
  Table table =
      make_table(results.headline().name + " by subgroup, on the test images of all folds together.",
                 {{"Column"}, {"Value"}, {"Images", Style::count}, {"Patients", Style::count}}, shown);
  const bool flagging = results.headline_result().operating_point.has_value();
  if (flagging) table.columns.insert(table.columns.end(), {decision[0].column, decision[1].column});
  for (const SubgroupResult& group : results.analysis.subgroups) {
    auto& row = add_row(table, {group.column, group.value, Cell(group.images), Cell(group.patients)},
                        group.test, shown);
    for (size_t d = 0; flagging && d < 2; ++d)
      row.push_back(group.operating_point ? cell_of(*group.operating_point, decision[d].metric)
                                          : Cell(undefined));
  }
  return table;
}

}  // namespace consilium::report
