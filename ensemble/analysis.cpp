#include "ensemble/analysis.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/parallel.h"

namespace consilium::ensemble {
namespace {

constexpr std::array compared_metrics = {
    statistics::at(statistics::Overall::accuracy), statistics::at(statistics::Overall::balanced_accuracy),
    statistics::at(statistics::Binary::f1, statistics::Average::macro),
    statistics::at(statistics::Overall::mcc),
    statistics::at(statistics::Binary::auroc, statistics::Average::macro)};

// The images that have test rows.
struct Tested {
  std::vector<int> images;
  std::vector<int> times, patient;  // For every image.
  int patients = 0;

  explicit Tested(const statistics::Predictions& predictions)
      : times(predictions.images.size()), patient(times) {
    for (const statistics::Fold& fold : predictions.folds)
      for (const int image : fold.test) ++times[image];
    for (int image = 0; image < times.size(); ++image)
      if (times[image] > 0) images.push_back(image);
    // Numbered in the order of their names, so that the resamples do not depend on the order of rows.
    const auto name = [&](int index) {
      const statistics::ImageRecord& image = predictions.images[index];
      return std::pair<bool, std::string_view>(image.group.empty(),
                                               image.group.empty() ? image.id : image.group);
    };
    std::vector<int> sorted = images;
    std::ranges::sort(sorted, {}, name);
    for (size_t i = 0; i < sorted.size(); ++i) {
      if (i == 0 || name(sorted[i]) != name(sorted[i - 1])) ++patients;
      patient[sorted[i]] = patients - 1;
    }
  }
};

// The two-class decisions at a threshold, as probabilities of 0 and 1.
statistics::ScoredRows decisions(const statistics::ScoredRows& rows, int positive, double threshold) {
  statistics::ScoredRows decided{2, {}, {}, rows.patients};
  for (size_t row = 0; row < rows.labels.size(); ++row) {
    const double flagged = rows.probabilities[row * rows.classes + positive] >= threshold ? 1 : 0;
    decided.probabilities.insert(decided.probabilities.end(), {1 - flagged, flagged});
    decided.labels.push_back(rows.labels[row] == positive);
  }
  return decided;
}

template <class Select>
void adjust_family(std::vector<Comparison>& comparisons, const Select& select) {
  std::vector<double> p;
  p.reserve(comparisons.size());
  for (Comparison& comparison : comparisons) p.push_back(select(comparison).p);
  p = statistics::holm(p);
  for (size_t i = 0; i < p.size(); ++i) select(comparisons[i]).p_holm = p[i];
}

class Analyst {
 public:
  Analyst(const statistics::Predictions& predictions, const Fitted& fitted)
      : predictions_(predictions),
        fitted_(fitted),
        tested_(predictions),
        positive_(positive_class(fitted.options, predictions.classes)) {}

  Analysis run() {
    result_.images = tested_.images.size();
    result_.patients = tested_.patients;
    result_.repeated_tests = std::ranges::any_of(tested_.times, [](int times) { return times > 1; });
    choose_models();
    std::vector<Scored> scored(predictions_.models.size());
    result_.models.resize(scored.size());
    parallel_for(scored.size(),
                 [&](size_t m) { scored[m] = score(predictions_.models[m], result_.models[m]); });
    for (size_t m = 0; m < scored.size(); ++m) request(scored[m], result_.models[m]);

    const auto subgroups = statistics::subgroups_of(predictions_, tested_.images, fitted_.options.by);
    result_.subgroups.resize(subgroups.size());
    for (size_t g = 0; g < subgroups.size(); ++g)
      request(score(subgroups[g], result_.subgroups[g]), result_.subgroups[g]);

    statistics::Subject reference;
    for (size_t fold = 0; fold < result_.reference.size(); ++fold)
      reference.push_back(scored[index_of(result_.reference[fold])].test[fold]);
    statistics::Estimate reference_estimate;
    if (!reference.empty()) request(reference, reference_estimate);

    const Key key = Key(fitted_.options.seed).with("bootstrap");
    auto estimates = statistics::estimate(subjects_, tested_.patients, fitted_.options.resamples, key);
    for (size_t s = 0; s < estimates.size(); ++s) *destinations_[s] = std::move(estimates[s]);
    if (!reference.empty()) compare_with(reference_estimate);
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

  void choose_models() {
    const Options& options = fitted_.options;
    for (size_t m = predictions_.models.size(); m-- > 0;) {
      const statistics::Role role = predictions_.models[m].role;
      if (role == statistics::Role::control) result_.control = m;
      if (role != statistics::Role::auxiliary) result_.headline = m;
    }
    const auto members = predictions_.names_with(statistics::Role::member);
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

  const statistics::Calibration& calibration(const statistics::Model& model, size_t fold) const {
    return fitted_.model(model.name).calibrations[fold];
  }

  Scored score(const statistics::Model& model, ModelResult& result) const {
    const int classes = predictions_.width(model);
    Scored scored;
    std::vector<statistics::Metrics> calibrated;
    std::vector<double> validation;
    result.confusion.resize(classes * classes);
    for (size_t k = 0; k < predictions_.folds.size(); ++k) {
      const statistics::Fold& fold = predictions_.folds[k];
      statistics::ScoredRows rows = test_rows(model, k);
      scored.test.push_back(std::make_shared<statistics::Resampler>(rows));
      for (size_t row = 0; row < fold.test.size(); ++row)
        result.confusion[rows.labels[row] * classes +
                         statistics::top_class(rows.probabilities, row, classes)] +=
            1.0 / tested_.times[fold.test[row]];
      const auto& [temperature, threshold, findings] = calibration(model, k);
      if (threshold)
        scored.operating_point.push_back(
            std::make_shared<statistics::Resampler>(decisions(rows, positive_, *threshold)));
      rows.probabilities =
          statistics::with_temperature(rows.probabilities, fitted_.link, classes, temperature);
      calibrated.push_back(statistics::unranked_metrics(rows));
      validation.push_back(statistics::accuracy_of(model.folds[k].validation,
                                                   predictions_.targets_of(fold.validation, model.target)));
    }
    result.calibrated = statistics::across(calibrated, statistics::mean_of);
    result.validation_accuracy = statistics::mean_of(validation);
    return scored;
  }

  Scored score(const statistics::Subgroup& subgroup, SubgroupResult& result) const {
    const statistics::Model& model = predictions_.models[result_.headline];
    statistics::ScoredRows pooled, decided;
    for (size_t k = 0; k < predictions_.folds.size(); ++k) {
      const statistics::ScoredRows rows = test_rows(model, k);
      const auto threshold = calibration(model, k).threshold;
      const statistics::ScoredRows flags =
          threshold ? decisions(rows, positive_, *threshold) : statistics::ScoredRows{};
      for (size_t row = 0; row < rows.labels.size(); ++row) {
        if (!std::ranges::binary_search(subgroup.images, predictions_.folds[k].test[row])) continue;
        pooled.append(rows, row);
        if (threshold) decided.append(flags, row);
      }
    }
    result.column = subgroup.column;
    result.value = subgroup.value;
    result.images = subgroup.images.size();
    result.patients = std::set(pooled.patients.begin(), pooled.patients.end()).size();
    Scored scored{{std::make_shared<statistics::Resampler>(pooled)}};
    if (!decided.labels.empty()) scored.operating_point = {std::make_shared<statistics::Resampler>(decided)};
    return scored;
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

  void compare_with(const statistics::Estimate& reference) {
    const std::vector<double> reference_values = of_true_class(result_.reference);
    const std::string& against = fitted_.options.against;
    const bool members_too = result_.reference.front() == against;
    for (size_t m = 0; m < predictions_.models.size(); ++m) {
      const statistics::Model& model = predictions_.models[m];
      if (model.name == against || !(model.role == statistics::Role::ensemble ||
                                     (members_too && model.role == statistics::Role::member)))
        continue;
      Comparison& comparison = result_.comparisons.emplace_back(Comparison{model.name});
      for (const size_t metric : compared_metrics)
        comparison.differences.push_back(
            statistics::paired_difference(result_.models[m].test, reference, metric));
      comparison.t_test = statistics::pooled_t_test(
          of_true_class(std::vector(model.folds.size(), model.name)), reference_values);
    }
    for (size_t d = 0; d < compared_metrics.size(); ++d)
      adjust_family(result_.comparisons, [d](Comparison& one) -> auto& { return one.differences[d]; });
    adjust_family(result_.comparisons, [](Comparison& one) -> auto& { return one.t_test; });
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
