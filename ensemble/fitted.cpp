#include "ensemble/fitted.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "ensemble/finding_calibration.h"
#include "ensemble/methods.h"
#include "statistics/units.h"

namespace consilium::ensemble {
namespace {

void check_shapes(const statistics::Predictions& predictions) {
  if (predictions.targets.size() != predictions.images.size() ||
      predictions.targets.width() != predictions.classes.size())
    throw std::invalid_argument("the targets do not match the images and classes");
  for (const statistics::Model& model : predictions.models) {
    const size_t width = predictions.width(model);
    bool whole = model.folds.size() == predictions.folds.size();
    for (size_t k = 0; whole && k < model.folds.size(); ++k)
      whole = model.folds[k].validation.size() == predictions.folds[k].validation.size() * width &&
              model.folds[k].test.size() == predictions.folds[k].test.size() * width;
    if (!whole) throw std::invalid_argument("the predictions of '" + model.name + "' do not match the folds");
  }
}

// Appends `spec` to `ordered` after the ensembles that it contains.
void order_after_members(const EnsembleSpec& spec, const std::vector<EnsembleSpec>& specs,
                         std::vector<const EnsembleSpec*>& ordered, size_t depth = 0) {
  if (std::ranges::count(ordered, &spec) > 0) return;
  if (depth > specs.size()) throw InputError("ensemble '" + spec.name + "' contains itself");
  for (const auto& member : spec.members)
    if (const auto inner = std::ranges::find(specs, member, &EnsembleSpec::name); inner != specs.end())
      order_after_members(*inner, specs, ordered, depth + 1);
  ordered.push_back(&spec);
}

MemberRows rows_of(const statistics::Predictions& predictions, const std::vector<std::string>& members,
                   size_t fold, statistics::Probabilities statistics::Scores::* split) {
  MemberRows rows;
  for (const auto& name : members) rows.push_back(&(predictions.find(name)->folds[fold].*split));
  return rows;
}

Validation validation_of(const statistics::Predictions& predictions, const std::vector<std::string>& members,
                         size_t fold, Key key) {
  return {rows_of(predictions, members, fold, &statistics::Scores::validation),
          predictions.targets_of(predictions.folds[fold].validation), key.with(fold)};
}

const Method& usable_method(const statistics::Predictions& predictions, const FittedModel& ensemble) {
  const Method& method = method_named(ensemble.method);
  if (!method.needs_validation) return method;
  for (size_t fold = 0; fold < predictions.folds.size(); ++fold) {
    if (!predictions.folds[fold].validation.empty()) continue;
    if (ensemble.members.size() == 1) return method_named("average");
    throw InputError(
        std::format("fold {} has no validation rows, which method '{}' needs to fit ensemble '{}': "
                    "weights chosen on test rows would flatter the result. "
                    "Add rows whose split is 'validation', or use the method 'average' or 'vote'",
                    predictions.fold_name(fold), method.name, ensemble.name));
  }
  return method;
}

void add_ensemble(const EnsembleSpec& spec, statistics::Predictions& predictions, Fitted& fitted) {
  if (predictions.find(spec.name)) throw InputError("two models are named '" + spec.name + "'");
  FittedModel ensemble{.name = spec.name, .role = statistics::Role::ensemble, .method = spec.method};
  ensemble.members = spec.members.empty() ? predictions.default_members() : spec.members;
  Incomplete incomplete{spec.name};
  for (const auto& name : ensemble.members) {
    const statistics::Model* member = predictions.find(name);
    if (!member) incomplete.missing.push_back(name);
    if (member && (member->role == statistics::Role::auxiliary || member->role == statistics::Role::control))
      throw InputError(std::format("ensemble '{}' cannot contain the {} model '{}'", spec.name,
                                   statistics::role_name(member->role), name));
  }
  if (!incomplete.missing.empty() || ensemble.members.empty()) return fitted.incomplete.push_back(incomplete);

  const Method& method = usable_method(predictions, ensemble);
  const Key key = Key(fitted.options.seed).with("ensemble").with(spec.name);
  statistics::Model model{spec.name, statistics::Role::ensemble,
                          std::vector<statistics::Scores>(fitted.folds)};
  ensemble.combiners.resize(fitted.folds);
  parallel_for(fitted.folds, [&](size_t fold) {
    const Validation validation = validation_of(predictions, ensemble.members, fold, key);
    const Combiner& combiner = ensemble.combiners[fold] = method.form(fitted.link).fit(validation);
    const MemberRows test = rows_of(predictions, ensemble.members, fold, &statistics::Scores::test);
    model.folds[fold] = {validation.combined(combiner),
                         combine(combiner, test, fitted.link, validation.truth.width())};
  });
  predictions.models.push_back(std::move(model));
  fitted.models.push_back(std::move(ensemble));
}

statistics::Calibration calibrate(const statistics::Predictions& predictions, const statistics::Model& model,
                                  size_t fold, const Options& options) {
  const statistics::Probabilities& rows = model.folds[fold].validation;
  const targets::Targets truth = predictions.targets_of(predictions.folds[fold].validation, model.target);
  statistics::Calibration calibration;
  const int positive = positive_class(options, predictions.classes);
  if (positive >= 0 && model.role != statistics::Role::auxiliary)
    calibration.threshold = statistics::fit_threshold(rows, truth, positive, options.specificity);
  if (!predictions.has_findings()) {
    calibration.temperature = statistics::fit_temperature(rows, truth);
    return calibration;
  }
  calibration.findings = calibrate_findings(rows, truth);
  const std::vector<bool> held = held_to_specificity(options, predictions.classes);
  for (int k = 0; k < truth.width(); ++k)
    if (held[k])
      calibration.findings[k].threshold = statistics::fit_threshold(rows, truth, k, options.specificity);
  return calibration;
}

void calibrate_all(const statistics::Predictions& predictions,
                   std::vector<statistics::Calibration> FittedModel::* calibrations, Fitted& fitted) {
  for (FittedModel& model : fitted.models) (model.*calibrations).resize(fitted.folds);
  parallel_for(fitted.models.size() * fitted.folds, [&](size_t task) {
    const size_t m = task / fitted.folds, fold = task % fitted.folds;
    (fitted.models[m].*calibrations)[fold] =
        calibrate(predictions, predictions.models[m], fold, fitted.options);
  });
}

void check_fold(const Fitted& fitted, int fold) {
  if (fold < 0 || fold >= fitted.folds)
    throw InputError(std::format("there is no fold {}; the folds are 0 to {}", fold, fitted.folds - 1));
}

statistics::Probabilities apply_in_fold(const Fitted& fitted, const FittedModel& model, int fold,
                                        const MemberSource& source) {
  if (model.role != statistics::Role::ensemble) return source(model.name, fold);
  std::vector<statistics::Probabilities> held(model.members.size());
  MemberRows rows;
  for (size_t m = 0; m < held.size(); ++m) {
    if (model.combiners[fold].uses(m))
      held[m] = apply_in_fold(fitted, fitted.model(model.members[m]), fold, source);
    rows.push_back(&held[m]);
  }
  return combine(model.combiners[fold], rows, fitted.link, fitted.classes.size());
}

}  // namespace

const FittedModel& Fitted::model(std::string_view name) const {
  std::vector<std::string> names;
  for (const FittedModel& model : models) {
    if (model.name == name) return model;
    names.push_back(model.name);
  }
  if (const auto found = std::ranges::find(incomplete, name, &Incomplete::name); found != incomplete.end())
    throw InputError(describe(*found));
  throw unknown_name("model", name, names);
}

std::string describe(const Incomplete& incomplete) {
  std::string missing;
  for (const auto& name : incomplete.missing) missing += (missing.empty() ? "'" : ", '") + name + "'";
  return std::format("Ensemble '{}' is incomplete: there are no predictions from {}.", incomplete.name,
                     missing.empty() ? "any member" : missing);
}

Fitted fit(statistics::Predictions& predictions, const std::vector<EnsembleSpec>& specs,
           const Options& options) {
  check(options, predictions.classes, predictions.columns, predictions.targets.link());
  check_shapes(predictions);
  Fitted fitted{predictions.classes, static_cast<int>(predictions.folds.size()), options, specs};
  fitted.link = predictions.targets.link();
  if (std::ranges::count(specs, statistics::final_name, &EnsembleSpec::name) == 0)
    fitted.specs.push_back({std::string(statistics::final_name)});
  for (const statistics::Model& model : predictions.models)
    fitted.models.push_back({model.name, model.role, model.repeats});

  std::vector<const EnsembleSpec*> ordered;
  for (const auto& spec : fitted.specs) order_after_members(spec, fitted.specs, ordered);
  for (const EnsembleSpec* spec : ordered) add_ensemble(*spec, predictions, fitted);

  calibrate_all(predictions, &FittedModel::calibrations, fitted);
  if (options.unit != statistics::image_unit)
    calibrate_all(statistics::by_unit(predictions, options.unit).predictions, &FittedModel::unit_calibrations,
                  fitted);
  const auto members = predictions.names_with(statistics::Role::member);
  if (predictions.has_validation() && !members.empty()) fitted.best_members.resize(fitted.folds);
  parallel_for(fitted.best_members.size(), [&](size_t fold) {
    fitted.best_members[fold] = members[best_member(validation_of(predictions, members, fold, Key()))];
  });
  return fitted;
}

std::vector<std::string> needed_members(const Fitted& fitted, std::string_view model, int fold) {
  check_fold(fitted, fold);
  const FittedModel& found = fitted.model(model);
  if (found.role != statistics::Role::ensemble) return {found.name};
  std::set<std::string> needed;
  for (size_t m = 0; m < found.members.size(); ++m)
    if (found.combiners[fold].uses(m))
      for (const auto& name : needed_members(fitted, found.members[m], fold)) needed.insert(name);
  return {needed.begin(), needed.end()};
}

statistics::Probabilities apply(const Fitted& fitted, std::string_view model, std::optional<int> fold,
                                const MemberSource& source) {
  if (fold) check_fold(fitted, *fold);
  statistics::Probabilities sum = apply_in_fold(fitted, fitted.model(model), fold.value_or(0), source);
  if (fold) return sum;
  for (int k = 1; k < fitted.folds; ++k)
    std::ranges::transform(sum, apply_in_fold(fitted, fitted.model(model), k, source), sum.begin(),
                           std::plus());
  for (double& probability : sum) probability /= fitted.folds;
  return sum;
}

statistics::Calibration calibration_of(const FittedModel& model, std::optional<int> fold) {
  return fold ? model.calibrations.at(*fold) : statistics::mean_calibration(model.calibrations);
}

}  // namespace consilium::ensemble
