#include "ensemble/analysis.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/parallel.h"

namespace consilium::ensemble {
namespace {

constexpr size_t macro(statistics::Binary metric) { return at(metric, statistics::Average::macro); }

std::vector<size_t> compared_metrics(const statistics::Predictions& predictions) {
  using statistics::Binary;
  using statistics::Overall;
  if (predictions.has_findings()) return {macro(Binary::auroc), macro(Binary::aupr), macro(Binary::f1)};
  return {at(Overall::accuracy), at(Overall::balanced_accuracy), macro(Binary::f1), at(Overall::mcc),
          macro(Binary::auroc)};
}

bool is_baseline(const statistics::Model& model) {
  return model.role == statistics::Role::control || model.role == statistics::Role::clinical;
}

void withhold_intervals(std::span<const FindingCount> counts, statistics::Estimate& estimate) {
  for (int k = 0; k < counts.size(); ++k)
    if (counts[k].fewer_patients() < fewest_for_interval)
      std::fill_n(&estimate.intervals[at(statistics::Binary::precision, k)], statistics::binary_names.size(),
                  statistics::Interval());
}

template <class Item, class Select>
void adjust_family(std::vector<Item>& family, const Select& select) {
  std::vector<double> p;
  p.reserve(family.size());
  for (Item& item : family) p.push_back(select(item).p);
  p = statistics::holm(p);
  for (size_t i = 0; i < p.size(); ++i) select(family[i]).p_holm = p[i];
}

void adjust_each_metric(std::vector<Comparison>& comparisons) {
  for (size_t d = 0; !comparisons.empty() && d < comparisons.front().differences.size(); ++d)
    adjust_family(comparisons, [d](Comparison& one) -> auto& { return one.differences[d]; });
}

class Analyst {
 public:
  Analyst(const statistics::Predictions& predictions, const Fitted& fitted)
      : predictions_(predictions),
        fitted_(fitted),
        tested_(predictions),
        positive_(positive_class(fitted.options, predictions.classes)) {}

  Analysis run() {
    result_.images = images_in(tested_.images);
    result_.units = tested_.images.size();
    (predictions_.has_findings() ? result_.findings : result_.classes) =
        count_findings(predictions_, tested_, tested_.images);
    result_.patients = tested_.patients;
    result_.repeated_tests = std::ranges::any_of(tested_.times, [](int times) { return times > 1; });
    choose_models();
    std::vector<Scored> scored(predictions_.models.size());
    result_.models.resize(scored.size());
    parallel_for(scored.size(),
                 [&](size_t m) { scored[m] = score(predictions_.models[m], result_.models[m]); });
    for (size_t m = 0; m < scored.size(); ++m) request(scored[m], result_.models[m]);
    request_subgroups();

    statistics::Subject reference;
    for (size_t fold = 0; fold < result_.reference.size(); ++fold)
      reference.push_back(scored[index_of(result_.reference[fold])].test[fold]);
    statistics::Estimate mixed;
    const bool is_mixed = std::set(result_.reference.begin(), result_.reference.end()).size() > 1;
    if (is_mixed) request(reference, mixed);

    const Key key = Key(fitted_.options.seed).with("bootstrap");
    auto estimates = statistics::estimate(subjects_, tested_.patients, fitted_.options.resamples, key);
    for (size_t s = 0; s < estimates.size(); ++s) *destinations_[s] = std::move(estimates[s]);
    for (ModelResult& model : result_.models) withhold_intervals(result_.findings, model.test);
    for (SubgroupResult& subgroup : result_.subgroups) withhold_intervals(subgroup.findings, subgroup.test);
    if (!reference.empty())
      compare_with(is_mixed ? mixed : result_.models[index_of(result_.reference.front())].test);
    compare_with_baselines();
    spread_over_seeds();
    return std::move(result_);
  }

 private:
  struct Scored {
    statistics::Subject test, operating_point;
  };

  size_t index_of(const std::string& name) const {
    return predictions_.find(name) - predictions_.models.data();
  }

  int images_in(std::span<const int> records) const {
    int images = 0;
    for (const int record : records) images += predictions_.images[record].images;
    return images;
  }

  void choose_models() {
    const Options& options = fitted_.options;
    for (size_t m = predictions_.models.size(); m-- > 0;) {
      const statistics::Role role = predictions_.models[m].role;
      if (role == statistics::Role::control) result_.control = m;
      if (role != statistics::Role::auxiliary) result_.headline = m;
    }
    const auto members = predictions_.default_members();
    if (!members.empty()) result_.headline = index_of(members.front());
    if (const statistics::Model* asked = predictions_.find(options.headline);
        asked && asked->role != statistics::Role::auxiliary)
      result_.headline = index_of(options.headline);
    result_.reference = fitted_.best_members;
    if (const statistics::Model* against = predictions_.find(options.against);
        against && against->role != statistics::Role::auxiliary)
      result_.reference.assign(predictions_.folds.size(), options.against);
  }

  statistics::ScoredRows test_rows(const statistics::Model& model, size_t fold) const {
    const std::vector<int>& images = predictions_.folds[fold].test;
    statistics::ScoredRows rows{predictions_.width(model), model.folds[fold].test,
                                predictions_.targets_of(images, model.target).class_indices()};
    for (const int image : images) rows.patients.push_back(tested_.patient[image]);
    return rows;
  }

  const std::vector<statistics::Calibration>& calibrations(const statistics::Model& model) const {
    return fitted_.model(model.name).calibrations;
  }

  // Adds the two-class decisions at a fold's threshold, if it has one, as probabilities of 0 and 1.
  void decide(const statistics::Model& model, size_t fold, std::span<const int> among,
              statistics::ScoredRows& decided) const {
    const std::optional<double> threshold = calibrations(model)[fold].threshold;
    const std::vector<int>& images = predictions_.folds[fold].test;
    for (size_t row = 0; threshold && row < images.size(); ++row) {
      if (!predictions_.targets.is_known(images[row], positive_) ||
          !std::ranges::binary_search(among, images[row]))
        continue;
      const double flagged =
          model.folds[fold].test[row * predictions_.classes.size() + positive_] >= *threshold ? 1 : 0;
      decided.probabilities.insert(decided.probabilities.end(), {1 - flagged, flagged});
      decided.labels.push_back(predictions_.targets.value(images[row], positive_) > 0.5 ? 1 : 0);
      decided.patients.push_back(tested_.patient[images[row]]);
    }
  }

  // Over the classes, or the findings that the macro figures have.
  double validation_macro_auroc(const statistics::Model& model) const {
    std::vector areas(predictions_.width(model), std::vector<double>());
    for (size_t fold = 0; fold < model.folds.size(); ++fold) {
      const targets::Targets truth =
          predictions_.targets_of(predictions_.folds[fold].validation, model.target);
      for (int k = 0; k < truth.width(); ++k)
        if (result_.findings.empty() || !result_.findings[k].too_few)
          areas[k].push_back(statistics::auroc_of(statistics::rank(model.folds[fold].validation, truth, k)));
    }
    std::vector<double> means(areas.size());
    std::ranges::transform(areas, means.begin(), statistics::mean_of);
    return statistics::mean_of(means);
  }

  FindingScorer finding_scorer(const statistics::Model& model) const {
    return {predictions_, tested_, result_.findings, model, calibrations(model)};
  }

  statistics::Subject score_findings(const statistics::Model& model, ModelResult& result) const {
    FindingScorer::Scores scores =
        finding_scorer(model).score(is_baseline(model) || &model == &predictions_.models[result_.headline]);
    result.calibrated = statistics::across(scores.calibrated, statistics::mean_of);
    result.curves = std::move(scores.curves);
    return std::move(scores.test);
  }

  statistics::Subject score_classes(const statistics::Model& model, ModelResult& result) const {
    const int classes = predictions_.width(model);
    statistics::Subject test;
    std::vector<statistics::Metrics> calibrated;
    std::vector<double> validation;
    result.confusion.resize(classes * classes);
    for (size_t k = 0; k < predictions_.folds.size(); ++k) {
      const statistics::Fold& fold = predictions_.folds[k];
      statistics::ScoredRows rows = test_rows(model, k);
      test.push_back(std::make_shared<statistics::Resampler>(rows));
      for (size_t row = 0; row < fold.test.size(); ++row)
        result.confusion[rows.labels[row] * classes +
                         statistics::top_class(rows.probabilities, row, classes)] +=
            1.0 / tested_.times[fold.test[row]];
      rows.probabilities = statistics::calibrated(rows.probabilities, classes, calibrations(model)[k]);
      calibrated.push_back(statistics::unranked_metrics(rows));
      validation.push_back(statistics::accuracy_of(model.folds[k].validation,
                                                   predictions_.targets_of(fold.validation, model.target)));
    }
    result.calibrated = statistics::across(calibrated, statistics::mean_of);
    result.validation_accuracy = statistics::mean_of(validation);
    result.pooled_accuracy = 0;
    for (int k = 0; k < classes; ++k)
      result.pooled_accuracy += result.confusion[k * classes + k] / result_.units;
    return test;
  }

  Scored score(const statistics::Model& model, ModelResult& result) const {
    Scored scored{predictions_.has_findings() ? score_findings(model, result) : score_classes(model, result)};
    result.validation_macro_auroc = validation_macro_auroc(model);
    for (size_t k = 0; k < predictions_.folds.size(); ++k) {
      statistics::ScoredRows decided{2};
      decide(model, k, tested_.images, decided);
      if (!decided.labels.empty())
        scored.operating_point.push_back(std::make_shared<statistics::Resampler>(decided));
    }
    return scored;
  }

  statistics::Subject score_classes(const statistics::Model& model,
                                    const statistics::Subgroup& subgroup) const {
    statistics::ScoredRows pooled;
    for (size_t k = 0; k < predictions_.folds.size(); ++k) {
      const statistics::ScoredRows rows = test_rows(model, k);
      for (size_t row = 0; row < rows.labels.size(); ++row)
        if (std::ranges::binary_search(subgroup.images, predictions_.folds[k].test[row]))
          pooled.append(rows, row);
    }
    return {std::make_shared<statistics::Resampler>(pooled)};
  }

  void request_subgroups() {
    const statistics::Model& model = predictions_.models[result_.headline];
    const auto subgroups = statistics::subgroups_of(predictions_, tested_.images, fitted_.options.by);
    const bool findings = predictions_.has_findings();
    const auto of_findings =
        findings ? finding_scorer(model).score(subgroups) : std::vector<statistics::Subject>();
    result_.subgroups.reserve(subgroups.size());
    for (size_t g = 0; g < subgroups.size(); ++g) {
      const auto& [column, value, images] = subgroups[g];
      std::vector<bool> present(tested_.patients);
      for (const int image : images) present[tested_.patient[image]] = true;
      SubgroupResult& result = result_.subgroups.emplace_back(
          SubgroupResult{column, value, images_in(images), static_cast<int>(images.size()),
                         static_cast<int>(std::ranges::count(present, true))});
      if (findings) result.findings = count_findings(predictions_, tested_, images);
      Scored scored{findings ? of_findings[g] : score_classes(model, subgroups[g])};
      statistics::ScoredRows decided{2};
      for (size_t k = 0; k < predictions_.folds.size(); ++k) decide(model, k, images, decided);
      if (!decided.labels.empty())
        scored.operating_point = {std::make_shared<statistics::Resampler>(decided)};
      request(scored, result);
    }
  }

  // Everything is estimated in one go, from the same resamples.
  void request(const statistics::Subject& subject, statistics::Estimate& destination) {
    subjects_.push_back(subject);
    destinations_.push_back(&destination);
  }

  template <class Result>
  void request(const Scored& scored, Result& result) {
    request(scored.test, result.test);
    if (!scored.operating_point.empty()) request(scored.operating_point, result.operating_point.emplace());
  }

  // Each tested image's probability of its true class, as the mean over the folds that score it.
  std::vector<double> of_true_class(const std::vector<std::string>& model_in_fold) const {
    const std::vector<int> labels = predictions_.targets.class_indices();
    std::vector<double> sums(predictions_.images.size()), values;
    for (size_t k = 0; k < predictions_.folds.size(); ++k) {
      const double* row = predictions_.find(model_in_fold[k])->folds[k].test.data();
      for (const int image : predictions_.folds[k].test) {
        sums[image] += row[labels[image]];
        row += predictions_.classes.size();
      }
    }
    for (const int image : tested_.images) values.push_back(sums[image] / tested_.times[image]);
    // So that rounding does not depend on the order of rows.
    std::ranges::sort(values);
    return values;
  }

  Comparison compared(const std::string& name, const statistics::Estimate& model,
                      const statistics::Estimate& reference) const {
    Comparison comparison{name};
    for (const size_t metric : compared_metrics(predictions_))
      comparison.differences.push_back(statistics::paired_difference(model, reference, metric));
    return comparison;
  }

  void compare_with(const statistics::Estimate& reference) {
    const bool classes = !predictions_.has_findings();
    const std::vector<double> reference_values =
        classes ? of_true_class(result_.reference) : std::vector<double>();
    const std::string& against = fitted_.options.against;
    const bool members_too = result_.reference.front() == against;
    for (size_t m = 0; m < predictions_.models.size(); ++m) {
      const statistics::Model& model = predictions_.models[m];
      if (model.name == against || !(model.role == statistics::Role::ensemble ||
                                     (members_too && model.role == statistics::Role::member)))
        continue;
      Comparison& comparison =
          result_.comparisons.emplace_back(compared(model.name, result_.models[m].test, reference));
      if (classes)
        comparison.t_test = statistics::pooled_t_test(
            of_true_class(std::vector(model.folds.size(), model.name)), reference_values);
    }
    adjust_each_metric(result_.comparisons);
    adjust_family(result_.comparisons, [](Comparison& one) -> auto& { return one.t_test; });
  }

  std::vector<statistics::Difference> finding_differences(const statistics::Estimate& model,
                                                          const statistics::Estimate& reference) const {
    std::vector<statistics::Difference> differences;
    for (int k = 0; k < result_.findings.size(); ++k) {
      const statistics::Difference full =
          statistics::paired_difference(model, reference, at(statistics::Binary::auroc, k));
      const FindingCount& count = result_.findings[k];
      const bool testable = !count.too_few && count.fewer_patients() >= fewest_for_interval;
      differences.push_back(testable ? full : statistics::Difference{full.metric, full.value});
    }
    adjust_family(differences, std::identity());
    return differences;
  }

  void compare_with_baselines() {
    const FittedModel& headline = fitted_.model(predictions_.models[result_.headline].name);
    const statistics::Estimate& test = result_.models[result_.headline].test;
    for (size_t m = 0; m < predictions_.models.size(); ++m) {
      const statistics::Model& model = predictions_.models[m];
      if (!is_baseline(model)) continue;
      if (model.role == statistics::Role::clinical &&
          (!result_.clinical || result_.models[m].validation_macro_auroc >
                                    result_.models[*result_.clinical].validation_macro_auroc))
        result_.clinical = m;
      if (model.name == (is_alias(headline) ? headline.members.front() : headline.name)) continue;
      result_.baselines.push_back(compared(model.name, test, result_.models[m].test));
      result_.baselines.back().findings = finding_differences(test, result_.models[m].test);
    }
    adjust_each_metric(result_.baselines);
  }

  void spread_over_seeds() {
    std::map<std::string, std::vector<size_t>> repeated;
    for (size_t m = 0; m < predictions_.models.size(); ++m)
      repeated[predictions_.models[m].repeats].push_back(m);
    for (const auto& [name, models] : repeated) {
      if (name.empty() || models.size() < 2) continue;
      SeedSpread& spread = result_.seeds.emplace_back(SeedSpread{name});
      std::vector<statistics::Metrics> means;
      for (const size_t m : models) {
        spread.models.push_back(predictions_.models[m].name);
        means.push_back(result_.models[m].test.mean);
      }
      spread.mean = statistics::across(means, statistics::mean_of);
      spread.deviation = statistics::across(means, statistics::deviation_of);
    }
  }

  const statistics::Predictions& predictions_;
  const Fitted& fitted_;
  const Tested tested_;
  const int positive_;
  Analysis result_;
  std::vector<statistics::Subject> subjects_;
  std::vector<statistics::Estimate*> destinations_;
};

}  // namespace

Analysis analyse(const statistics::Predictions& predictions, const Fitted& fitted) {
  return Analyst(predictions, fitted).run();
}

statistics::ScoredRows pooled_test_rows(const statistics::Predictions& predictions,
                                        const statistics::Model& model) {
  statistics::ScoredRows rows{predictions.width(model)};
  for (size_t k = 0; k < predictions.folds.size(); ++k) {
    rows.probabilities.insert(rows.probabilities.end(), model.folds[k].test.begin(),
                              model.folds[k].test.end());
    std::ranges::copy(predictions.targets_of(predictions.folds[k].test, model.target).class_indices(),
                      std::back_inserter(rows.labels));
  }
  rows.patients.resize(rows.labels.size());
  return rows;
}

}  // namespace consilium::ensemble
