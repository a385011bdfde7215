#include "ensemble/metrics_file.h"

#include <nlohmann/json.hpp>

namespace consilium::ensemble {
namespace {

using Json = nlohmann::ordered_json;
// Names and positions of metrics. JSON shows an undefined one as null.
using Selection = std::vector<std::pair<std::string, size_t>>;

constexpr int format_version = 1;

Selection whole_problem() {
  Selection selection;
  for (size_t m = 0; m < statistics::metric_count(0); ++m)
    selection.emplace_back(statistics::metric_name(m), m);
  return selection;
}

Selection one_class(int label) {
  Selection selection;
  for (size_t m = 0; m < statistics::binary_names.size(); ++m)
    selection.emplace_back(statistics::binary_names[m],
                           statistics::at(static_cast<statistics::Binary>(m), label));
  return selection;
}

const Selection decision = {{"sensitivity", statistics::at(statistics::Binary::recall, 1)},
                            {"specificity", statistics::at(statistics::Binary::specificity, 1)},
                            {"ppv", statistics::at(statistics::Binary::precision, 1)},
                            {"npv", statistics::at(statistics::Binary::precision, 0)}};
const Selection losses = {{"log_loss", statistics::at(statistics::Overall::log_loss)},
                          {"brier", statistics::at(statistics::Overall::brier)},
                          {"ece", statistics::at(statistics::Overall::ece)}};

Selection part_of(Selection selection, const std::vector<std::string_view>& names) {
  std::erase_if(selection, [&](const auto& metric) { return std::ranges::count(names, metric.first) == 0; });
  return selection;
}

Json values(const statistics::Metrics& metrics, const Selection& selection) {
  Json out;
  for (const auto& [name, position] : selection) out[name] = metrics[position];
  return out;
}

Json bounds(const statistics::Interval& interval) {
  return std::isnan(interval.low) ? Json() : Json::array({interval.low, interval.high});
}

Json estimated(const statistics::Estimate& estimate, const Selection& selection) {
  Json out = values(estimate.mean, selection);
  out["sd"] = values(estimate.deviation, selection);
  for (const auto& [name, position] : selection) out["interval"][name] = bounds(estimate.intervals[position]);
  return out;
}

Json with_classes(const statistics::Estimate& estimate, const std::vector<std::string>& classes) {
  Json out = estimated(estimate, whole_problem());
  for (int k = 0; k < classes.size(); ++k) out["classes"][classes[k]] = estimated(estimate, one_class(k));
  return out;
}

Json count_json(const FindingCount& count) {
  return {{"positives", count.positives},
          {"known", count.known},
          {"prevalence", count.prevalence()},
          {"positive_patients", count.positive_patients},
          {"too_few", count.too_few}};
}

void add_findings(const std::vector<std::string>& names, std::span<const FindingCount> counts,
                  const FittedModel& fitted, const ModelResult& result, Json& out) {
  const statistics::Calibration mean = calibration_of(fitted, {});
  for (int k = 0; k < counts.size(); ++k) {
    Json& finding = out["classes"][names[k]];
    finding.update(count_json(counts[k]));
    finding["threshold"] = mean.findings[k].threshold.value_or(statistics::undefined);
    finding["calibrated"] = values(result.calibrated, part_of(one_class(k), {"log_loss", "brier", "ece"}));
  }
  out["calibrated"].update(
      values(result.calibrated, part_of(whole_problem(), {"macro_log_loss", "macro_brier", "macro_ece"})));
}

Json model_json(const statistics::Predictions& predictions, const statistics::Model& model,
                const FittedModel& fitted, const ModelResult& result,
                std::span<const FindingCount> findings) {
  const bool auxiliary = model.role == statistics::Role::auxiliary;
  const std::string target = auxiliary ? predictions.classes[model.target] : "";
  const auto classes = auxiliary ? std::vector{"not " + target, target} : predictions.classes;
  Json out = {{"role", statistics::role_name(model.role)}};
  if (auxiliary) out["target"] = target;
  if (model.role == statistics::Role::ensemble)
    out.update({{"method", fitted.method}, {"members", fitted.members}});
  out.update(with_classes(result.test, classes));
  for (auto row = result.confusion.begin(); row != result.confusion.end(); row += classes.size())
    out["confusion"].push_back(std::vector(row, row + classes.size()));
  out["pooled_accuracy"] = result.pooled_accuracy;
  out["validation_accuracy"] = result.validation_accuracy;
  out["validation_macro_auroc"] = result.validation_macro_auroc;
  out["calibrated"] = values(result.calibrated, losses);
  if (!findings.empty()) add_findings(classes, findings, fitted, result, out);
  if (result.operating_point) out["operating_point"] = estimated(*result.operating_point, decision);
  for (size_t k = 0; k < predictions.folds.size(); ++k) {
    Json fold = {{"fold", predictions.fold_name(k)}};
    if (findings.empty()) fold["temperature"] = fitted.calibrations[k].temperature;
    if (const auto threshold = fitted.calibrations[k].threshold) fold["threshold"] = *threshold;
    fold.update(values(result.test.folds[k], whole_problem()));
    out["folds"].push_back(std::move(fold));
  }
  return out;
}

Json difference_json(const statistics::Difference& difference) {
  return {{"difference", difference.value},
          {"interval", bounds(difference.interval)},
          {"p", difference.p},
          {"p_holm", difference.p_holm}};
}

Json comparison_json(const Comparison& comparison, const std::vector<std::string>& names) {
  Json out;
  for (const statistics::Difference& difference : comparison.differences)
    out[statistics::metric_name(difference.metric)] = difference_json(difference);
  for (size_t k = 0; k < comparison.findings.size(); ++k)
    out["classes"][names[k]]["auroc"] = difference_json(comparison.findings[k]);
  return out;
}

Json t_test_json(const statistics::TTest& test) {
  return {{"mean", test.mean},
          {"reference_mean", test.reference_mean},
          {"t", test.t},
          {"p", test.p},
          {"p_holm", test.p_holm}};
}

Json subgroup_json(const SubgroupResult& subgroup, const std::vector<std::string>& classes) {
  Json out = {{"images", subgroup.images}, {"units", subgroup.units}, {"patients", subgroup.patients}};
  out.update(with_classes(subgroup.test, subgroup.findings.empty() ? classes : std::vector<std::string>()));
  // Every metric of 200 findings in each subgroup would be most of the file.
  for (int k = 0; k < subgroup.findings.size(); ++k) {
    Json& finding = out["classes"][classes[k]] =
        estimated(subgroup.test, part_of(one_class(k), {"auroc", "aupr", "recall", "specificity"}));
    finding.erase("sd");
    finding.update(count_json(subgroup.findings[k]));
  }
  if (subgroup.operating_point) out["operating_point"] = estimated(*subgroup.operating_point, decision);
  return out;
}

}  // namespace

std::string metrics_json(const statistics::Predictions& predictions, const Fitted& fitted,
                         const Analysis& analysis, const std::vector<std::string>& notes) {
  Json out = {{"format", format_version},
              {"headline", predictions.models[analysis.headline].name},
              {"classes", predictions.classes},
              {"folds", predictions.folds.size()},
              {"images", analysis.images},
              {"patients", analysis.patients},
              {"unit", fitted.options.unit},
              {"units", analysis.units},
              {"resamples", fitted.options.resamples},
              {"notes", notes}};
  for (size_t k = 0; k < analysis.findings.size(); ++k)
    out["findings"][predictions.classes[k]] = count_json(analysis.findings[k]);
  if (const int positive = positive_class(fitted.options, predictions.classes);
      !fitted.options.positive.empty())
    out["operating_point"] = {
        {"positive", positive < 0 ? fitted.options.positive : predictions.classes[positive]},
        {"specificity", fitted.options.specificity}};
  for (const char* part :
       {"incomplete", "models", "auxiliary", "comparisons", "baselines", "seeds", "subgroups"})
    out[part] = Json::object();
  for (const Incomplete& incomplete : fitted.incomplete)
    out["incomplete"][incomplete.name] = incomplete.missing;
  for (size_t m = 0; m < predictions.models.size(); ++m) {
    const statistics::Model& model = predictions.models[m];
    out[model.role == statistics::Role::auxiliary ? "auxiliary" : "models"][model.name] =
        model_json(predictions, model, fitted.model(model.name), analysis.models[m], analysis.findings);
  }
  for (const Comparison& comparison : analysis.comparisons) {
    Json& entry = out["comparisons"][comparison.model] = comparison_json(comparison, predictions.classes);
    if (analysis.findings.empty()) entry["t_test"] = t_test_json(comparison.t_test);
    entry["reference"] = analysis.reference;
  }
  for (const Comparison& baseline : analysis.baselines)
    out["baselines"][baseline.model] = comparison_json(baseline, predictions.classes);
  for (const SeedSpread& spread : analysis.seeds)
    out["seeds"][spread.name] = {{"models", spread.models},
                                 {"mean", values(spread.mean, whole_problem())},
                                 {"sd", values(spread.deviation, whole_problem())}};
  for (const SubgroupResult& subgroup : analysis.subgroups)
    out["subgroups"][subgroup.column][subgroup.value] = subgroup_json(subgroup, predictions.classes);
  return out.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace consilium::ensemble
